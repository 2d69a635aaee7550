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
    r"(?-i:\b(?:NIKDY|VŽDY|POVINN[ÉĚÁÝ])\b)|před (?:každým )?(?:commitem|pushem)",
    r"必ず|絶対|厳禁|コミット前|プッシュ前|推送前|严禁|嚴禁|务必|務必|切勿|提交前|⛔|🚫",
)

# A stressed ban. It guards against what Claude might do without reading up first.
LOUD_BAN = _any_of(
    rf"(?:{_SENTENCE_START}|\b(?:you|must|should|and|but) )(?-i:NEVER)\b",
    r"(?-i:\b(?:FORBIDDEN|DO NOT|DON'T|NIKDY)\b)|絶対|厳禁|严禁|嚴禁|切勿|⛔|🚫",
)

# An order to the reader, in running text.
ORDER = _any_of(
    _SENTENCE_START + r"(?:never|always|do not|don't|make sure|be sure)\b(?! \w+[^su\W]s\b)",
    r"\byou (?:must|should|have to|need to)\b|\bmust (?:never|always)\b",
    r"\b(?:every|all|any|each) (?:new )?(?:code|change|commit|PR|pull request|task|feature|file)s? must\b",
    r"^\s*[-*] \[ \]|🚨",
    r"\b(?:on|at) (?:session start|the start of (?:a|each|every))|\b(?:every|each|once per) session\b",
    r"\bbefore (?:modifying|editing|changing|touching)\b|^\W*before [^,]{3,60}, (?:read|run|check|consult)",
    r"\bapplies to all\b|\bwhenever you\b|\brequired (?:on|for|in) (?:every|all)\b",
    r"\b(?:when|if|whenever) the user (?:says|asks|wants|requests)\b|\band follow (?:it|them)\b",
    r"(?-i:\bIMPORTANT\b)",
    r"(?<!参照)してください|禁止|しないこと|使わない|ないでください",  # Japanese
    r"てはいけ|てはなら|すること(?:[。*]|$)",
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

# Its author wants all that stands under such a heading in sight.
ALARM_HEADING = _any_of(
    LOUD_ORDER.pattern,
    r"\b(?:critical|important|mandatory)\b|重要|必須|必须|必読|必读|必讀|povinn|důležit|kritick|⛔|🚫|🚨|🔴|⚠",
)

RULES_HEADING = _any_of(
    ALARM_HEADING.pattern,
    r"\b(?:rules?|conventions?|guidelines?|guardrails?|polic(?:y|ies)|principles?|standards?|style"
    r"|instructions?|directives?|checklists?|constraints?|invariants?|preferences?|practices|etiquette"
    r"|gotchas|pitfalls|anti-patterns?|safety|security(?! (?:architecture|model))"
    r"|must|never|always|don'ts?|not to"
    r"|do not|commits?|git|branch\w*|pull requests?|done|role|identity|protocol"
    r"|(?:skill|agent|model|task) routing|capabilities|limits|contract"
    r"|workflow|self-check|loading|philosophy|pinned|awareness|lessons|what to|when to|selection)\b",
    r"^\W*(?:[\w-]+ ){0,2}memory\W*$|(?<![a-z])[TB]DD",
    r"^\W*(?:before|after|decide)\b",
    r"マージ|慣例|タイミング|(?:運用|開発|作業)フロー|[检檢]查?清[单單]|[开開][发發]流程",
    r"ルール|規約|規則|方針|原則|原则|制約|注意|禁止|チェックリスト|ブランチ|コミット|ワークフロー",
    r"规范|規範|规则|风格|風格|スタイル|記法|约定|約定|约束|准则|守则|要求|最佳实践|最佳實踐|职责|版本控制|工作流程|규칙",
    r"pravid|konvenc|zásad|pokyn",
    r"regel|konvention|règle|regla|regra|правил|kural|prensi",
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

# What any task may involve, or cannot undo. An order or a condition that names it holds for all work.
ALL_WORK = _any_of(
    r"\b(?:commit(?:s|ting)?|push(?:ing)?|git|pull requests?|PRs?|secrets?|credentials?|passwords?|\.env"
    r"|ask|approval|confirm\w*|respond|reply|anywhere|everywhere|codebase|(?:the|this) (?:repo\w*|project)"
    r"|(?:always|never|not|n't|only)\W+use|prod(?:uction)?|delete|drop|force"
    r"|run(?:ning)? (?:the |all )?(?:tests|lint\w*)"
    r"|(?:every|each|any|all) (?:new )?(?:code|change|edit|task|session|work|file)s?"
    r"|(?:writ|edit|chang)ing code\W*$)\b",
    r"コミット|プッシュ|秘密|機密|承認|本番|削除|を使|日本語|すべての|全ての",
    r"生产|删除|使用|提交|推送|密钥|密鑰|中文|所有|커밋|푸시|모든",
    r"\b(?:commit|push|hesl|produk|smaž|maž|použ|nepouž|česk|zeptej|všech|každ)\w+",
)

# A task that comes up now and then, and that Claude knows it is about to do.
TASK_HEADING = _any_of(
    r"\b(?:releas(?:e|es|ing)|deploy\w*|publishing|migrati\w+|upgrading|troubleshoot\w*|debugging|install\w*"
    r"|setup|setting up|how to (?:add|create)|adding|creating|(?:common|known) (?:issues|problems)|faq)\b",
    r"リリース|デプロイ|移行|マイグレーション|トラブル|セットアップ|環境構築|インストール|追加(?:時|手順|方法)",
    r"发布|發布|部署|迁移|遷移|故障|排查|常见问题|常見問題|安装|安裝|添加新|배포|설치",
    r"nasazení|vydání|migrac|instalac|řešení (?:problémů|potíží)|přidání|despliegue",
)

# The label of an example that is itself the rule.
VERDICT = _any_of(r"[✅❌]|^\W*(?:correct|wrong|good|bad|do|instead|správně|špatně)\b")

PROCEDURE_HEADING = _any_of(r"workflow|checklist|ワークフロー|チェックリスト|清[单單]")

# A task that comes up in most sessions.
DAILY_TASK_HEADING = _any_of(r"\b(?:build|develop\w*|run\w*|commands?)\b|ビルド|构建")

# What is numbered under such a heading are items, not steps.
CATALOGUE_HEADING = _any_of(
    r"\b(?:architecture|components?(?: design)?|modules|features|services|endpoints|entities|tables)\W*$",
    r"(?:一覧|コンポーネント|列表|组件|模块|komponenty|moduly)\W*$",
)

# One part of a program, or the record of how far it has come.
PART_HEADING = _any_of(
    r"\w \W*(?:layer|engine|(?:sub)?system|pipeline|module|service|integration"
    r"|page|screen|feature|flow|schema)s?\b",
    r"\b(?:status|progress|roadmap)\b",
    r"\w(?:機能|画面|連携|モジュール|模块|模組|系统|系統|页面)|\b(?:modul|vrstva|integrace|stránka)\b",
)

# What runs through all parts of a program.
WIDE_HEADING = _any_of(
    r"\b(?:patterns?|decisions|errors?|naming|notes?|general|key|core"
    r"|design system|styling|i18n|logging|layers)\b",
    r"パターン|エラー|命名|模式|错误|錯誤|vzory|chyb|poznámk",
)

# What says what the project is. It stays, as the title does.
OVERVIEW_HEADING = _any_of(
    r"^[\W\d]*(?:(?:project|repository|repo) )?"
    r"(?:overview|about|purpose|scope|summary|description|context|what (?:this|is|it|we))\b",
    r"^[\W\d]*(?:プロジェクト|项目|專案)?の?(?:概要|概述|身份|总览|總覽|简介|簡介)",
    r"^\W*(?:the )?(?:project|product)\W*$",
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
