"""Words that tell orders from reference, in the languages that memory files are most written in.

Structure decides what may move. These words mostly hold text back, so a missing one costs little.
"""

import re


def _any_of(*alternatives: str) -> re.Pattern[str]:
    return re.compile("|".join(alternatives), re.IGNORECASE)


_SENTENCE_START = r"(?:^[\W\d]{0,20}|[.!:;—][\s*_]{1,6}|\s-\s|\*\*)"

# An order wherever it stands, even in a table or a fence.
LOUD_ORDER = _any_of(
    r"(?-i:\b(?:MUST|NEVER|ALWAYS|MANDATORY|FORBIDDEN|DO NOT|DON'T)\b)",
    r"\bbefore (?:you |every |each |any |a )?(?:commit|push)",
    r"\b(?:before|after) (?:every|each|any) (?:change|edit|task|session|PR)\b",
    r"(?-i:\b(?:NIKDY|VŽDY|POVINN[ÉĚÁÝ])\b)|před (?:každým )?commitem",
    r"必ず|絶対|厳禁|コミット前|严禁|嚴禁|务必|務必|切勿|提交前|⛔|🚫",
)

# An order to the reader, in running text.
ORDER = _any_of(
    _SENTENCE_START + r"(?:never|always|do not|don't|make sure|be sure)\b(?! \w+[^su\W]s\b)",
    r"\byou (?:must|should|have to|need to)\b|\bmust (?:never|always)\b",
    r"\b(?:every|all|any|each) (?:new )?(?:code|change|commit|PR|pull request|task|feature|file)s? must\b",
    r"^\s*[-*] \[ \]|🚨",
    r"\b(?:on|at) (?:session start|the start of (?:a|each|every))|\b(?:every|each) session\b",
    r"\bapplies to all\b|\bwhenever you\b|\brequired (?:on|for|in) (?:every|all)\b",
    r"\b(?:when|if|whenever) the user (?:says|asks|wants|requests)\b|\band follow (?:it|them)\b",
    r"(?-i:\bIMPORTANT\b)",
    r"(?<!参照)してください|禁止|しないこと|ないでください|てはいけ|てはなら|すること(?:[。*]|$)",  # Japanese
    r"不要(?![なでだにと。）)]|$)|不得|不允许|不允許|永远不|永遠不|始终|始終|一律",  # Chinese
    r"\b(?:nikdy|vždy|vždycky|nesmí\w*|musíš|zakázán\w*)\b",  # Czech
    r"\b(?:niemals|verboten|jamais|toujours|nunca|siempre|sempre|никогда|всегда|asla|mutlaka)\b",
    r"반드시|절대|금지",  # Korean
)

# A constraint, which in reference text is mostly about the thing described.
CONSTRAINT = _any_of(
    r"\b(?:must|should|shall)\b",
    r"^[\W\d]{0,20}(?:use|prefer|keep|avoid|follow|ensure|write|read|only|no|ask)\s",
    r"必須|必须|ください|べき|应该|應該|应当|确保|確保|避免|请|請",
    r"\b(?:musí|používej\w*|dodržuj\w*|muss|müssen|immer|doit|debe|deve|должен|zorunlu\w*|\w+m[ae]l[ıi]d[ıi]r)\b",
    r"⚠|❌|(?-i:\bCRITICAL\b)",
)

RULES_HEADING = _any_of(
    r"\b(?:rules?|conventions?|guidelines?|guardrails?|polic(?:y|ies)|principles?|standards?|style"
    r"|instructions?|directives?|checklists?|constraints?|invariants?|preferences?|practices|etiquette"
    r"|gotchas|pitfalls|anti-patterns?|safety|security"
    r"|critical|important|mandatory|must|never|always|don'ts?|not to"
    r"|do not|commits?|git|branch\w*|pull requests?|done|role|routing|identity|protocol"
    r"|workflow|self-check|loading|philosophy)\b",
    r"ルール|規約|規則|方針|原則|原则|制約|注意|重要|必須|必须|禁止|必読|必读|必讀|チェックリスト|ブランチ|コミット|ワークフロー",
    r"规范|規範|规则|风格|風格|スタイル|記法|约定|約定|约束|准则|守则|要求|最佳实践|最佳實踐|职责|版本控制|工作流程|규칙",
    r"pravid|konvenc|zásad|pokyn|povinn|důležit|kritick",
    r"regel|konvention|règle|regla|regra|правил|kural|prensi",
    r"⛔|🚫|🚨|🔴|⚠",
)

REFERENCE_HEADING = _any_of(
    r"\b(?:architecture|structure|layout|director(?:y|ies)|files|schemas?|models?|endpoints?|api|routes|modules?"
    r"|components?|reference|examples?|glossary|variables|configuration|dependencies|features|design|internals"
    r"|setup|install\w*|deploy\w*|releas\w*|publish\w*|troubleshoot\w*|faq|how to|adding|tasks"
    r"|roadmap|resources|status)\b",
    r"アーキテクチャ|構成|構造|一覧|設計|仕様|参考|例|手順|セットアップ|デプロイ|リリース|トラブル|環境変数",
    r"架构|架構|结构|結構|目录|目錄|列表|端点|组件|模块|功能|配置|參考|安装|安裝|部署|故障|常见问题|常見問題",
    r"architekt|struktur|příklad|instalac|nasazení|konfigurac|estructura|архитектур|структур|구조",
)

# What says what the project is. It stays, as the title does.
OVERVIEW_HEADING = _any_of(
    r"^[\W\d]*(?:(?:project|repository|repo) )?"
    r"(?:overview|about|purpose|scope|summary|description|what (?:this|is|it))\b",
    r"^[\W\d]*(?:プロジェクト|项目|專案)?の?(?:概要|概述|身份|总览|總覽|简介|簡介)",
    r"přehled projektu|\bo projektu",
)

# What most sessions use: the last reference to go.
EVERYDAY_HEADING = _any_of(
    r"\b(?:commands?|quick start|stack|testing)\b", r"コマンド|スタック|命令|技术栈|příkazy"
)

LOG = _any_of(
    r"(?<![a-z])(?:journal|diary|log|changelog|worklog|devlog|history|archive|release.notes)(?![a-z])",
    r"履歴|日誌|日記|历史|歷史|更新日志|變更記錄|deník|historie",
)

STEP = _any_of(
    r"\b(?:step|krok|schritt|étape|paso|шаг|adım)\s*[0-9]",
    r"(?:ステップ|手順|步骤|步驟)\s*[0-9一二三四五六七八九]|第.{1,2}步",
)
