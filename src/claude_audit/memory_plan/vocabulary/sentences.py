"""What the words of a sentence say: whether it is an order, and whether it holds for all work."""

from claude_audit.memory_plan.vocabulary import any_of

_SENTENCE_START = r"(?:^[\W\d]{0,20}|[.!:;—][\s*_]{1,6}|\s-\s|\*\*)"
_PAST_A_LABEL = r"^[\W\d]{0,20}(?:[^:*]{1,40}[:*]{1,4} ?)?"
_GRAVE = r"(?:commits?|push|secrets?|credentials?|passwords?)"
_VERB = (
    r"(?:use|prefer|keep|avoid|follow|ensure|write|read|ask|run|add|put|check|update|make|treat|verify"
    r"|include|stop|leave|create|commit|document|remove|delete|be|wait|say|invoke|load|call|set|fix"
    r"|consult|review|wrap|validate|handle|define|place)"
)

# An order wherever it stands, even in a table or a fence.
LOUD_ORDER = any_of(
    r"(?-i:\b(?:MUST|NEVER|ALWAYS|MANDATORY|FORBIDDEN|DO NOT|DON'T|NON-NEGOTIABLE|[Dd]o NOT)\b)",
    r"(?-i:\b(?:NUNCA|SIEMPRE|PROHIBIDO|OBLIGATORI[OA]|JAMAIS)\b)",
    r"\bbefore (?:you |every |each |any |a )?(?:commit|push)",
    r"\b(?:before|after) (?:every|each|any) (?:change|edit|task|session|PR)\b",
    r"(?-i:\b(?:NIKDY|VŽDY|POVINN[ÉĚÁÝ])\b)|před (?:každým )?(?:commitem|pushem)",
    r"必ず|絶対|厳禁|コミット前|プッシュ前|推送前|严禁|嚴禁|务必|務必|切勿|提交前|⛔|🚫",
)

# A stressed ban. It guards against what Claude might do without reading up first.
LOUD_BAN = any_of(
    rf"(?:{_SENTENCE_START}|\b(?:you|must|should|and|but) )(?-i:NEVER)\b",
    r"(?-i:\b(?:FORBIDDEN|DO NOT|DON'T|NIKDY|NUNCA|PROHIBIDO|JAMAIS)\b)|絶対|厳禁|严禁|嚴禁|切勿|⛔|🚫",
)

# An order to the reader, in running text.
ORDER = any_of(
    _SENTENCE_START + r"(?:never|always|do not|don't|make sure|be sure)\b(?! \w+[^su\W]s\b)",
    r"\byou (?:must|should|have to|need to)\b|\bmust (?:never|always)\b|, (?:always|never) (?:run|use)\b",
    r"\b(?:every|all|any|each) (?:new )?(?:code|change|commit|PR|pull request|task|feature|file)s? must\b",
    _PAST_A_LABEL + r"(?:all|every|any)\b[^.]{1,60}\b(?:must|should|go(?:es)? through)\b",
    rf"^\W{{0,20}}(?:when|before|after|if)\b[^,]{{3,90}},\W{{1,6}}(?:{_VERB}|do|don't|always|never)\b",
    r"^\W{0,20}(?:\w{1,20} )?(?:rule|critical|important|mandatory|重要|注意|규칙|правило)\W{0,4}[:：]",
    rf"\b{_GRAVE}\b.{{0,60}}\b(?:must|should)\b|\b(?:must|should)\b.{{0,60}}\b{_GRAVE}\b",
    r"^\s*[-*] \[ \]|🚨",
    r"\b(?:on|at) (?:session start|the start of (?:a|each|every))|\b(?:every|each|once per) session\b",
    r"\bbefore (?:modifying|editing|changing|touching)\b",
    r"\bapplies to all\b|\bwhenever you\b|\brequired (?:on|for|in) (?:every|all)\b",
    r"\b(?:when|if|whenever) the user (?:says|asks|wants|requests)\b|\band follow (?:it|them)\b",
    r"(?-i:\bIMPORTANT\b)",
    r"(?<!参照)してください|禁止|しないこと|使わない|使用しない|ないでください",  # Japanese
    r"てはいけ|てはなら|すること(?:[。*]|$)",
    r"不要(?![なでだにと。）)]|$)|不得|不允许|不允許|永远不|永遠不|始终|始終|一律",  # Chinese
    r"\b(?:nikdy|vždy|vždycky|nesmí\w*|musíš|zakázán\w*)\b",  # Czech
    r"\b(?:niemals|verboten|jamais|toujours|nunca|siempre|sempre|никогда|всегда|asla|mutlaka)\b",
    r"반드시|절대|금지",  # Korean
)

# An order in the comment of an example, which is then itself the rule.
ORDER_IN_CODE = any_of(r"(?:#|//)\W{0,6}(?-i:Never|Always|Don't|Do not)\b")

# How something must or should be, or a plain imperative. In reference it is mostly about the thing described.
DEMAND = any_of(
    r"\b(?:must|should|shall|never|always|don't|do not|you|your|required|mandatory)\b|hard-?cod",
    r"^\W{0,20}(?:when|before|after)\b",
    rf"{_PAST_A_LABEL}(?:{_VERB}|only|no)\s",
    r"必須|ください|べき|(?:ない|こと|する)$",  # Japanese
    r"必须|应该|應該|应当|确保|確保|避免|请|請|优先|優先|而不是|不能|需要",  # Chinese
    r"필수|(?:한다|않는다)\.?$",  # Korean
    r"\b(?:musí|používej\w*|dodržuj\w*|muss|müssen|immer|doit|debe|deve|должен|используй\w*|zorunlu\w*)\b",
    r"m[ae]l[ıi]d[ıi]r\b",
    r"⚠|❌|(?-i:\bCRITICAL\b)",
)

# What any task may involve, or cannot undo. An order or a condition that names it holds for all work.
ALL_WORK = any_of(
    r"\b(?:commit(?:s|ting)?|push(?:ing)?|git|pull requests?|PRs?|secrets?|credentials?|passwords?|\.env"
    r"|ask|approval|confirm\w* (?:with|from|before|first)"
    r"|respond|reply|anywhere|everywhere|codebase|(?:the|this) (?:repo\w*|project)"
    r"|run|user input|prod(?:uction)?|(?:always|never|not|n't|only)\W+use (?:npm|pnpm|yarn|bun|pip|uv|poetry)"
    r"|(?:every|each|any|all) (?:new )?(?:code|change|edit|task|session|work|feature)s?"
    r"|(?:writ|edit|chang)ing code\W*$)\b",
    r"(?<![\w/.])(?:main|master)(?: branch|\W*$)",
    r"コミット|プッシュ|秘密|機密|承認|本番|日本語|を実行",  # Japanese
    r"生产|提交|推送|密钥|密鑰|中文|运行|커밋|푸시",  # Chinese, Korean
    r"\b(?:(?:ne)?commit|(?:ne)?push|hesl|produk|česk|zeptej|spus|spoušt)\w+",  # Czech
)

# The label of an example that is itself the rule.
VERDICT = any_of(r"[✅❌]|^\W*(?:correct|wrong|good|bad|do|instead|správně|špatně)\b")
