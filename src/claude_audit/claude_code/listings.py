"""The limits of the skill and agent listings."""

# Characters that the built-in skills take of the listing's budget, and with disableBundledSkills.
BUNDLED_SKILLS, ESSENTIAL_SKILLS = 6_400, 275
