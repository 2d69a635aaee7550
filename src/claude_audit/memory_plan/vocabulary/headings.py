"""What the words of a heading or a file name say about the text below it."""

from claude_audit.memory_plan.vocabulary import any_of, sentences

# Its author wants what stands under it in sight.
ALARM = any_of(
    sentences.LOUD_ORDER.pattern,
    r"\b(?:critical|important|mandatory)\b|重要|必須|必须|必読|必读|必讀|povinn|důležit|kritick|важн|obligatori|🚨|🔴|⚠",
)

# It is itself an order, or says when to do something.
COMMAND = any_of(
    r"\b(?:never|always|do not|don't|not to|forbidden|before|\w+ first|read order|when to)\b",
    r"^\W*(?:after\b|rule\W+\w)",
    r"禁止|前に|之前|nikdy|vždy|\bpřed\b|antes de|avant de",
)

# How Claude is to behave, whatever it works on.
CONDUCT = any_of(
    r"\b(?:git|commits?|committing|push(?:ing)?|branch(?:es|ing)?|pull requests?|PRs?|secrets?|credentials"
    r"|behaviou?r\w* (?:rules|guidelines)|communication|(?:your|agent|ai) (?:role|identity)|etiquette"
    r"|delegat\w+|(?:skill|agent|model|task) (?:\w+ )?(?:routing|selection)|definition of done"
    r"|session (?:start|end|close|protocol|completion)"
    r"|preferences|self-check|working (?:with me|style|agreement)|governance"
    r"|approval|autonomy|requires explicit)\b|(?<![a-z])[TB]DD",
    r"^[\W\d]*(?:role|identity|persona)\b(?!-)",
    r"コミット|ブランチ|プッシュ|マージ|提交|分支|版本控制|沟通|溝通|角色定|身份定位|커밋|브랜치|větv",
)

# What runs through all of the code, even where the heading also names a file or a folder.
WIDE = any_of(r"naming|coding|code style|workflow|guardrail|命名")

# Rules, or a matter that is ruled.
RULES = any_of(
    WIDE.pattern,
    r"\b(?:rules?|conventions?|guidelines?|polic(?:y|ies)|standards?|instructions?|directives?|checklists?"
    r"|constraints?|invariant\w*|practices|anti-?patterns?|must|don'ts|law|style|principles?|philosophy"
    r"|code (?:quality|review|organi\w+)|gotchas|pitfalls|protocol|logging|error handling|verif\w+|safety"
    r"|security(?! (?:architecture|model))|general|global|imports?|formatting|lessons|mistakes|what to"
    r"|key patterns|loading)\b|\bnotes\W*$",
    r"^\W*(?:when\b|(?:[\w-]+ ){0,2}memory\W*$)",
    r"ルール|規約|規則|方針|原則|制約|慣例|注意|チェックリスト|コーディング|スタイル|品質",  # Japanese
    r"セキュリティ|ワークフロー|(?:運用|開発|作業)フロー",
    r"规范|規範|规则|原则|约定|約定|约束|准则|守则|规矩|要求|最佳实践|最佳實踐|风格|風格",  # Chinese
    r"编码|安全|[检檢]查?清[单單]|[开開][发發]流程|工作流",
    r"규칙|룰|컨벤션|네이밍|워크플로|보안",  # Korean
    r"pravid|konvenc|zásad|pokyn|pojmenov|\bstyl\b|bezpečnost",  # Czech
    r"regel|konvention|convenci|règle|regla|regra|правил|kural|prensi|seguridad",
)

# One part of a program. Claude knows when it is about to work there.
PART = any_of(
    r"\b(?:apis?|endpoints?|routes?|controllers?|views?|components?|pages?|screens?|forms?|templates?"
    r"|front-?end|back-?end|server|client|cli|sdk|ui|ux|s?css|them(?:e|ing)|tokens|colou?rs?|typography"
    r"|icons?|database|db|schemas?|quer(?:y|ies)|sql|entit(?:y|ies)|tests?|testing|fixtures?|e2e|auth\w*"
    r"|cach\w+|emails?|search|payments?|billing|docker|ci|infra\w*|seo|plugins?|engine|pipeline"
    r"|(?:sub)?system|modules?|services?|integrations?|features?|layer|storage|performance|changelog"
    r"|documentation|admin|mobile|worker|queue|scrap\w+|flow|design|accessibility|shortcuts|versioning"
    r"|status|phase)\b",
    r"機能|画面|連携|モジュール|テスト|データベース|フロント|バックエンド|コンポーネント|デザイン|テンプレート",
    r"模块|模組|系统|系統|页面|测试|測試|数据库|資料庫|前端|后端|後端|组件|接口|模板",
    r"백엔드|프론트|테스트|디자인",
    r"\bmodul[uy]?\b|vrstva|integrace|stránk|databáz|testov",
)

TESTS = any_of(r"\b(?:tests?|testing)\b|テスト|测试|測試|테스트|testov|\btesty\b")

# A task that comes up now and then, and that Claude knows it is about to do.
TASK = any_of(
    r"\b(?:releas(?:e|es|ing)|deploy\w*|publishing|migrati\w+|upgrading|troubleshoot\w*|debugging|install\w*"
    r"|setup|setting up|how to (?:add|create)|adding|creating|(?:common|known) (?:issues|problems)|faq)\b",
    r"リリース|デプロイ|移行|マイグレーション|トラブル|セットアップ|環境構築|インストール|追加(?:時|手順|方法)",
    r"发布|發布|部署|迁移|遷移|故障|排查|常见问题|常見問題|安装|安裝|添加新|배포|설치",
    r"nasazení|vydání|migrac|instalac|řešení (?:problémů|potíží)|přidání|despliegue",
)

# A task that comes up in most sessions.
DAILY_TASK = any_of(r"\b(?:build|develop\w*|run\w*|commands?)\b|ビルド|构建")

# Its blocks are its steps.
PROCEDURE = any_of(r"workflow|checklist|ワークフロー|チェックリスト|清[单單]")

# What was done, or is still to do.
RECORD = any_of(
    r"\b(?:bugs fixed|fixed bugs|known bugs|follow-ups|backlog|pending|todo|roadmap|progress|completed"
    r"|implemented|(?:phase|current|project) status)\b",
    r"実装済|今後|已完成|待办|當前狀態|当前状态",
)

LOG = any_of(
    r"(?<![a-z])(?:journal|diary|log|changelog|worklog|devlog|history|archive|release.notes)(?![a-z])",
    r"履歴|日誌|日記|历史|歷史|更新日志|變更記錄|deník|historie",
)

# A map of the code. It is reference even below an alarm.
MAP = any_of(
    r"\b(?:architecture|structure|layout|endpoints|variables|resources|catalog|reference|details)\b",
    r"アーキテクチャ|構成|構造|一覧|架构|架構|结构|結構|architekt|struktur|estructura|архитектур|структур|구조",
)

REFERENCE = any_of(
    MAP.pattern,
    r"\b(?:director(?:y|ies)|files|schemas?|models?|endpoint|api|routes|modules?|components?|examples?"
    r"|glossary|configuration|dependencies|features|design|internals|setup|install\w*|deploy\w*|releas\w*"
    r"|publish\w*|troubleshoot\w*|faq|how to|adding|tasks|roadmap|status|templates?|references|index)\b",
    r"設計|仕様|参考|例|手順|セットアップ|デプロイ|リリース|トラブル|環境変数",
    r"目录|目錄|列表|端点|组件|模块|功能|配置|參考|安装|安裝|部署|故障|常见问题|常見問題|範本",
    r"příklad|instalac|nasazení|konfigurac|예시",
)

# What says what the project is. It stays, as the title does.
OVERVIEW = any_of(
    r"^[\W\d]*(?:(?:project|repository|repo|business) )?"
    r"(?:overview|about|purpose|scope|summary|vision|description|context|goal|mission|identity"
    r"|what (?:this|is|it|we))\b",
    r"^[\W\d]*(?:プロジェクト|项目|專案)?の?(?:概要|概述|身份|定位|总览|總覽|简介|簡介)",
    r"^\W*(?:the )?(?:project|product)\W*$",
    r"přehled projektu|\bo projektu|프로젝트 개요",
)

# What most sessions use: the last reference to go.
EVERYDAY = any_of(r"\b(?:commands?|quick start|stack|testing)\b", r"コマンド|スタック|命令|技术栈|příkazy")

# What is numbered under such a heading are items, not steps.
CATALOGUE = any_of(
    r"\b(?:architecture|components?(?: design)?|modules|features|services|endpoints|entities|tables)\W*$",
    r"(?:一覧|コンポーネント|列表|组件|模块|komponenty|moduly)\W*$",
)

STEP = any_of(
    r"\b(?:step|krok|schritt|étape|paso|шаг|adım)\s*[0-9]",
    r"(?:ステップ|手順|步骤|步驟)\s*[0-9一二三四五六七八九]|第.{1,2}步",
)
