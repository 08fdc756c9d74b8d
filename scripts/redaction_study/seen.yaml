# Made-up secrets in ordinary surroundings, model-labelled. cases.py explains the fields and the notation.
# This is the two thirds of each kind, drawn at random, which the rules may be written against.
- id: 364
  kind: AI vendor
  via: JSON answer
  text: |-
    {"results": [{"page": "Team logins", "text": "OpenAI (production): sk-proj-«§u74»T3BlbkFJ«§u74»"}]}
- id: 249
  kind: AI vendor
  via: tool result
  shown: grep
  file: .env.backup
  text: |-
    # old openai: sk-svcacct-«§u74»T3BlbkFJ«§u74»
- id: 71
  kind: AI vendor
  via: JSON request
  text: |-
    {"channel": "ops", "text": "Rotated Anthropic. The new one is sk-ant-api03-«§u93»AA"}
- id: 241
  kind: AI vendor
  via: tool result
  shown: diff
  file: docs/onboarding.md
  text: |-
    To reach Anthropic, sign in with `sk-ant-admin01-«§u93»AA`.
- id: 366
  kind: AI vendor
  via: tool result
  text: |-
    Traceback (most recent call last):
      File "sync.py", line 12, in <module>
        session = anthropic_login('sk-ant-oat01-«§u93»AA')
    TimeoutError: timed out
- id: 370
  kind: AI vendor
  via: JSON request
  text: |-
    {"channel": "ops", "text": "Rotated Bedrock. The new one is ABSKQmVkcm9ja0FQSUtleS«§b108»=="}
- id: 162
  kind: AI vendor
  via: tool result
  shown: diff
  file: docs/onboarding.md
  text: |-
    To reach HuggingFace, sign in with `hf_«§l34»`.
- id: 419
  kind: AI vendor
  via: tool result
  shown: diff
  file: docs/onboarding.md
  text: |-
    To reach HuggingFace, sign in with `api_org_«§l34»`.
- id: 140
  kind: AI vendor
  via: prompt
  text: |-
    Here is the Groq key for staging, gsk_«§a52» - please wire it into the deploy script.
- id: 303
  kind: AI vendor
  via: tool result
  shown: numbered
  text: |-
    integrations:
      perplexity: pplx-«§a48»
      retries: 3
- id: 437
  kind: AI vendor
  via: tool call
  text: |-
    ./scripts/check-access replicate r8_«§a37»
- id: 420
  kind: AI vendor
  via: tool result
  text: |-
    2026-03-02T10:14:07Z ERROR openrouter: authentication failed for sk-or-v1-«§h64» (status 401)
- id: 183
  kind: AI vendor
  via: tool result
  shown: numbered
  text: |-
    integrations:
      deepseek: sk-«§h32»
      retries: 3
- id: 111
  kind: AI vendor
  via: tool result
  shown: diff
  file: docs/onboarding.md
  text: |-
    To reach NVIDIA, sign in with `nvapi-«§u64»`.
- id: 35
  kind: AI vendor
  via: prompt
  text: |-
    Here is the Together key for staging, tgp_v1_«§u43» - please wire it into the deploy script.
- id: 134
  kind: AI vendor
  via: prompt
  text: |-
    Here is the LangSmith key for staging, lsv2_pt_«§h32_§h10» - please wire it into the deploy script.
- id: 163
  kind: AI vendor
  via: tool result
  text: |-
    Traceback (most recent call last):
      File "sync.py", line 12, in <module>
        session = langsmith_login('lsv2_sk_«§h32_§h10»')
    TimeoutError: timed out
- id: 447
  kind: AI vendor
  via: tool result
  shown: numbered
  text: |-
    integrations:
      llamacloud: llx-«§a48»
      retries: 3
- id: 73
  kind: AI vendor
  via: JSON answer
  text: |-
    {"results": [{"page": "Team logins", "text": "Tavily (production): tvly-dev-«§a32»"}]}
- id: 125
  kind: AI vendor
  via: tool result
  text: |-
    service,owner,credential,rotated
    firecrawl,platform,fc-«§h32»,2026-01-12
- id: 405
  kind: AI vendor
  via: JSON request
  text: |-
    {"channel": "ops", "text": "Rotated Jina. The new one is jina_«§h32§a28»"}
- id: 57
  kind: AI vendor
  via: tool result
  shown: numbered
  text: |-
    from clients import ElevenLabsClient

    client = ElevenLabsClient("sk_«§h48»")
- id: 39
  kind: AI vendor
  via: tool result
  shown: grep
  file: .env.backup
  text: |-
    # old supabase: sb_secret_«§u22_§u8»
- id: 276
  kind: AI vendor
  via: JSON request
  text: |-
    {"channel": "ops", "text": "Rotated Supabase. The new one is sbp_«§h40»"}
- id: 166
  kind: other vendor
  via: tool result
  text: |
    Created. Copy it now, since 1Password will not show it again:

        A3-«§N6-§N6-§N5-§N5-§N5-§N5»
- id: 194
  kind: other vendor
  via: prompt
  text: |-
    I get a 401 from Adobe with p8e-«§a32». Has it expired?
- id: 178
  kind: other vendor
  via: tool result
  shown: numbered
  text: |-
    integrations:
      age: AGE-SECRET-KEY-1«§c58»
      retries: 3
- id: 104
  kind: other vendor
  via: prompt
  text: |-
    Here is the Artifactory key for staging, AKCp«§a69» - please wire it into the deploy script.
- id: 60
  kind: other vendor
  via: JSON answer
  text: |-
    {"results": [{"page": "Team logins", "text": "Artifactory (production): cmVmd«§a59»"}]}
- id: 158
  kind: other vendor
  via: tool result
  shown: grep
  file: .env.backup
  text: |-
    # old entra: §l3§d1Q~«§u34»
- id: 243
  kind: other vendor
  via: tool result
  text: |-
    2026-03-02T10:14:07Z ERROR clojars: authentication failed for CLOJARS_«§h60» (status 401)
- id: 421
  kind: other vendor
  via: tool result
  shown: numbered
  text: |-
    integrations:
      cloudflare: v1.0-«§h24-§h146»
      retries: 3
- id: 169
  kind: other vendor
  via: tool result
  text: |-
    Traceback (most recent call last):
      File "sync.py", line 12, in <module>
        session = digitalocean_login('dor_v1_«§h64»')
    TimeoutError: timed out
- id: 301
  kind: other vendor
  via: tool result
  shown: numbered
  text: |-
    from clients import DiscordClient

    client = DiscordClient("MTI§a23.G§a5.«§u38»")
- id: 16
  kind: other vendor
  via: tool result
  text: |
    Created. Copy it now, since Doppler will not show it again:

        dp.pt.«§a43»
- id: 225
  kind: other vendor
  via: tool result
  shown: grep
  file: .env.backup
  text: |-
    # old doppler: dp.st.prd.«§a43»
- id: 341
  kind: other vendor
  via: prompt
  text: |-
    Here is the EasyPost key for staging, EZAK«§a54» - please wire it into the deploy script.
- id: 10
  kind: other vendor
  via: tool result
  shown: grep
  file: src/services.ts
  text: |-
    export const service = connect('flutterwave', 'FLWSECK_TEST-«§h32»-X');
- id: 239
  kind: other vendor
  via: tool result
  text: |-
    Traceback (most recent call last):
      File "sync.py", line 12, in <module>
        session = fly_login('fo1_«§u43»')
    TimeoutError: timed out
- id: 380
  kind: other vendor
  via: tool result
  shown: numbered
  text: |-
    from clients import FlyClient

    client = FlyClient("fm2_«§b200»")
- id: 174
  kind: other vendor
  via: tool result
  shown: grep
  file: .env.backup
  text: |-
    # old frameio: fio-u-«§u64»
- id: 143
  kind: other vendor
  via: prompt
  text: |-
    Here is the GitHub key for staging, ghp_«§a36» - please wire it into the deploy script.
- id: 357
  kind: other vendor
  via: tool result
  text: |-
    2026-03-02T10:14:07Z ERROR github: authentication failed for gho_«§a36» (status 401)
- id: 215
  kind: other vendor
  via: JSON answer
  text: |-
    {"results": [{"page": "Team logins", "text": "GitHub (production): github_pat_«§a22_§a59»"}]}
- id: 309
  kind: other vendor
  via: prompt
  text: |-
    I get a 401 from GitLab with glpat-«§u20». Has it expired?
- id: 149
  kind: other vendor
  via: prompt
  text: |-
    I get a 401 from GitLab with glpat-«§u44».01.§n9. Has it expired?
- id: 325
  kind: other vendor
  via: text answer
  text: |-
    <tr><td>GitLab</td><td><code>gldt-«§u20»</code></td><td>active</td></tr>
- id: 217
  kind: other vendor
  via: tool call
  text: |-
    ./scripts/check-access gitlab glrt-«§u20»
- id: 36
  kind: other vendor
  via: tool result
  shown: grep
  file: .env.backup
  text: |-
    # old gitlab: glptt-«§h40»
- id: 66
  kind: other vendor
  via: tool result
  shown: grep
  file: src/services.ts
  text: |-
    export const service = connect('gitlab', 'GR1348941«§u20»');
- id: 13
  kind: other vendor
  via: tool result
  shown: numbered
  text: |-
    from clients import GoogleClient

    client = GoogleClient("GOCSPX-«§u28»")
- id: 126
  kind: other vendor
  via: tool result
  shown: grep
  file: src/services.ts
  text: |-
    export const service = connect('google', 'ya29.a0«§u160»');
- id: 77
  kind: other vendor
  via: text answer
  text: |-
    <tr><td>Grafana</td><td><code>eyJrIjoi«§a96»</code></td><td>active</td></tr>
- id: 173
  kind: other vendor
  via: prompt
  text: |-
    I get a 401 from Heroku with HRKU-AA«§u58». Has it expired?
- id: 369
  kind: other vendor
  via: tool result
  text: |-
    service,owner,credential,rotated
    mailchimp,platform,«§h32»-us14,2026-01-12
- id: 382
  kind: other vendor
  via: prompt
  text: |-
    Here is the NewRelic key for staging, NRAK-«§N27» - please wire it into the deploy script.
- id: 200
  kind: other vendor
  via: tool result
  shown: diff
  file: docs/onboarding.md
  text: |-
    To reach Notion, sign in with `ntn_§d11«§a35»`.
- id: 221
  kind: other vendor
  via: tool result
  shown: grep
  file: src/services.ts
  text: |-
    export const service = connect('npm', 'npm_«§a36»');
- id: 83
  kind: other vendor
  via: tool result
  shown: grep
  file: src/services.ts
  text: |-
    export const service = connect('octopus', 'API-«§N26»');
- id: 148
  kind: other vendor
  via: tool result
  text: |-
    2026-03-02T10:14:07Z ERROR openshift: authentication failed for sha256~«§u43» (status 401)
- id: 150
  kind: other vendor
  via: tool result
  text: |-
    service,owner,credential,rotated
    plaid,platform,access-production-«§U1»,2026-01-12
- id: 146
  kind: other vendor
  via: text answer
  text: |-
    <tr><td>PlanetScale</td><td><code>pscale_tkn_«§u43»</code></td><td>active</td></tr>
- id: 367
  kind: other vendor
  via: JSON request
  text: |-
    {"channel": "ops", "text": "Rotated PlanetScale. The new one is pscale_pw_«§u43»"}
- id: 93
  kind: other vendor
  via: prompt
  text: |-
    I get a 401 from Postman with PMAK-«§h24-§h34». Has it expired?
- id: 381
  kind: other vendor
  via: text answer
  text: |-
    <tr><td>Prefect</td><td><code>pnu_«§a36»</code></td><td>active</td></tr>
- id: 253
  kind: other vendor
  via: tool result
  text: |-
    Traceback (most recent call last):
      File "sync.py", line 12, in <module>
        session = pulumi_login('pul-«§h40»')
    TimeoutError: timed out
- id: 54
  kind: other vendor
  via: tool result
  text: |-
    Traceback (most recent call last):
      File "sync.py", line 12, in <module>
        session = pypi_login('pypi-AgEIcHlwaS5vcmc«§u150»')
    TimeoutError: timed out
- id: 363
  kind: other vendor
  via: tool result
  text: |-
    Traceback (most recent call last):
      File "sync.py", line 12, in <module>
        session = readme_login('rdme_«§n70»')
    TimeoutError: timed out
- id: 446
  kind: other vendor
  via: tool result
  text: |-
    service,owner,credential,rotated
    rubygems,platform,rubygems_«§h48»,2026-01-12
- id: 119
  kind: other vendor
  via: prompt
  text: |-
    I get a 401 from Scalingo with tk-us-«§u48». Has it expired?
- id: 136
  kind: other vendor
  via: tool result
  text: |-
    $ cat ~/.secrets/sentry
    sntryu_«§h64»
- id: 386
  kind: other vendor
  via: tool result
  text: |-
    service,owner,credential,rotated
    shippo,platform,shippo_live_«§h40»,2026-01-12
- id: 268
  kind: other vendor
  via: text answer
  text: |-
    <tr><td>Shopify</td><td><code>shpat_«§h32»</code></td><td>active</td></tr>
- id: 288
  kind: other vendor
  via: tool result
  shown: grep
  file: src/services.ts
  text: |-
    export const service = connect('shopify', 'shpss_«§h32»');
- id: 406
  kind: other vendor
  via: tool result
  text: |-
    $ cat ~/.secrets/slack
    xoxb-§d12-§d13-«§a24»
- id: 465
  kind: other vendor
  via: tool result
  shown: grep
  file: src/services.ts
  text: |-
    export const service = connect('slack', 'xoxp-§d12-§d12-§d13-«§h32»');
- id: 131
  kind: other vendor
  via: JSON request
  text: |-
    {"channel": "ops", "text": "Rotated Slack. The new one is xapp-1-A§N10-§d13-«§h64»"}
- id: 299
  kind: other vendor
  via: tool result
  shown: grep
  file: src/services.ts
  text: |-
    export const service = connect('slack', 'xoxe-1-«§N146»');
- id: 296
  kind: other vendor
  via: tool result
  text: |-
    Traceback (most recent call last):
      File "sync.py", line 12, in <module>
        session = square_login('sq0atp-«§u22»')
    TimeoutError: timed out
- id: 411
  kind: other vendor
  via: JSON request
  text: |-
    {"channel": "ops", "text": "Rotated Stripe. The new one is sk_live_«§a99»"}
- id: 132
  kind: other vendor
  via: tool result
  text: |-
    2026-03-02T10:14:07Z ERROR stripe: authentication failed for rk_live_«§a99» (status 401)
- id: 144
  kind: other vendor
  via: tool result
  shown: diff
  file: docs/onboarding.md
  text: |-
    To reach Tailscale, sign in with `tskey-auth-k§a10CNTRL-«§a33»`.
- id: 356
  kind: other vendor
  via: tool result
  text: |-
    2026-03-02T10:14:07Z ERROR telegram: authentication failed for §d10:AA«§u33» (status 401)
- id: 261
  kind: other vendor
  via: tool result
  text: |-
    2026-03-02T10:14:07Z ERROR typeform: authentication failed for tfp_«§a44_§a14» (status 401)
- id: 189
  kind: other vendor
  via: text answer
  text: |-
    <tr><td>Vault</td><td><code>hvs.«§u95»</code></td><td>active</td></tr>
- id: 376
  kind: other vendor
  via: tool result
  shown: diff
  file: docs/onboarding.md
  text: |-
    To reach Yandex, sign in with `AQVN«§u36»`.
- id: 415
  kind: other vendor
  via: tool result
  text: |
    Created. Copy it now, since Resend will not show it again:

        re_«§a8_§a24»
- id: 463
  kind: env file
  via: tool result
  text: |-
    PORT=8080
    DB_HOST=db
    DB_PASS=«§a16»
    DB_NAME=shop
- id: 5
  kind: env file
  via: tool result
  shown: numbered
  text: |-
    AZURE_OPENAI_ENDPOINT=https://shop.openai.azure.com/
    AZURE_OPENAI_KEY=«§h32»
- id: 400
  kind: env file
  via: tool result
  text: |-
    RAILS_ENV=production
    SECRET_KEY_BASE=«§h128»
- id: 235
  kind: env file
  via: tool result
  shown: diff
  file: .env
  text: |-
    MISTRAL_API_KEY=«§a32»
- id: 458
  kind: env file
  via: tool result
  text: |-
    export AWS_ACCESS_KEY_ID=AKIA§N16
    export AWS_SECRET_ACCESS_KEY=«§b40»
    export AWS_REGION=eu-west-1
- id: 84
  kind: env file
  via: tool result
  shown: numbered
  text: |-
    DISCORD_TOKEN=«§a26.§a6.§a38»
    GUILD_ID=§d18
- id: 438
  kind: env file
  via: tool result
  text: |-
    SHELL=/bin/bash
    PWD=/srv/app
    PGPASSWORD=«§a14»
    LANG=C.UTF-8
- id: 110
  kind: env file
  via: tool result
  text: |-
    SMTP_USER=mailer
    SMTP_PWD=«§a18»
- id: 329
  kind: env file
  via: tool result
  shown: diff
  file: .env.production
  text: |-
    DD_SITE=datadoghq.eu
    DD_APP_KEY=«§h40»
- id: 53
  kind: env file
  via: tool result
  text: |-
    AZURE_DEVOPS_EXT_PAT=«§n52»
- id: 8
  kind: env file
  via: tool result
  shown: numbered
  text: |-
    JWT_SIGNING_KEY='«§u48»'  # rotate in March
    JWT_TTL=900
- id: 38
  kind: env file
  via: tool result
  text: |-
    [Service]
    Environment="RESTIC_PASSWORD=«§a24»"
    ExecStart=/usr/bin/restic backup /srv
- id: 283
  kind: env file
  via: tool result
  text: |-
    WALLET_PRIVATE_KEY=0x«§h64»
    CHAIN_ID=1
- id: 91
  kind: env file
  via: tool result
  text: |-
    set -gx HEROKU_API_KEY «§U1»
- id: 279
  kind: env file
  via: tool result
  text: |-
    $env:OPENWEATHER_API_KEY = "«§h32»"
- id: 213
  kind: env file
  via: tool result
  text: |-
    MEILI_ENV=production
    MEILI_MASTER_KEY=«§u43»
- id: 195
  kind: env file
  via: tool result
  shown: grep
  file: .envrc
  text: |-
    export FAL_KEY=«§U1:§h32»
- id: 244
  kind: env file
  via: tool result
  text: |-
    GPG_PASSPHRASE=«§a22»
- id: 399
  kind: YAML
  via: tool result
  text: |-
    production:
      adapter: postgresql
      username: shop
      password: «§a20»
      pool: 5
- id: 257
  kind: YAML
  via: tool result
  shown: numbered
  text: |-
    services:
      db:
        image: mysql:8
        environment:
          MYSQL_ROOT_PASSWORD: «§a16»
- id: 442
  kind: YAML
  via: tool result
  text: |-
    services:
      queue:
        environment:
          - RABBITMQ_DEFAULT_USER=shop
          - RABBITMQ_DEFAULT_PASS=«§a14»
- id: 443
  kind: YAML
  via: tool result
  text: |-
    containers:
      - name: api
        env:
          - name: DB_PASSWORD
            value: "«§a18»"
- id: 85
  kind: YAML
  via: tool result
  text: |-
    receivers:
      - name: oncall
        pagerduty_configs:
          - routing_key: «§h32»
- id: 199
  kind: YAML
  via: tool result
  shown: numbered
  text: |-
    model_list:
      - model_name: gpt-4o
        litellm_params:
          api_base: https://shop.openai.azure.com
          api_key: '«§a84»'
- id: 271
  kind: YAML
  via: tool result
  text: |-
    oauth:
      clientID: shop-web
      clientSecret: >-
        «§u48»
      scopes: [openid]
- id: 334
  kind: YAML
  via: tool result
  text: |-
    db: {host: db.internal, user: shop, password: «§a15», port: 5432}
- id: 184
  kind: YAML
  via: tool result
  text: |-
    proxy:
      secretToken: "«§h64»"
- id: 92
  kind: YAML
  via: tool result
  text: |-
    exporters:
      otlp:
        endpoint: api.honeycomb.io:443
        headers:
          x-honeycomb-team: «§a22»
- id: 127
  kind: YAML
  via: tool result
  shown: numbered
  text: |-
    common: &default_settings
      license_key: '«§h36»NRAL'
      app_name: Shop
- id: 128
  kind: YAML
  via: tool result
  text: |-
    storage:
      s3:
        accesskey: shop
        secretkey: «§b40»
        bucket: images
- id: 26
  kind: TOML, INI and properties
  via: tool result
  text: |-
    [client]
    user=root
    password=«§a12»
    host=127.0.0.1
- id: 142
  kind: TOML, INI and properties
  via: tool result
  shown: grep
  file: src/main/resources/application.properties
  text: |-
    spring.datasource.password=«§a16»
- id: 238
  kind: TOML, INI and properties
  via: tool result
  text: |-
    storeFile=release.jks
    storePassword=«§a14»
    keyAlias=upload
    keyPassword=«§a14»
- id: 181
  kind: TOML, INI and properties
  via: tool result
  text: |-
    security.protocol=SASL_SSL
    sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required username="§N16" password="«§b64»";
- id: 272
  kind: TOML, INI and properties
  via: tool result
  text: |-
    [Interface]
    Address = 10.8.0.2/24
    PrivateKey = «§b43»=
    DNS = 10.8.0.1
- id: 218
  kind: TOML, INI and properties
  via: tool result
  text: |-
    [backup]
    type = sftp
    host = files.internal
    user = backup
    pass = «§u38»
- id: 137
  kind: TOML, INI and properties
  via: tool result
  shown: diff
  file: sonar-project.properties
  text: |-
    sonar.projectKey=shop
    sonar.token=«§h40»
- id: 295
  kind: TOML, INI and properties
  via: tool result
  text: |-
    [[outputs.influxdb_v2]]
      urls = ["http://influx:8086"]
      token = "«§u86»=="
      bucket = "metrics"
- id: 412
  kind: TOML, INI and properties
  via: tool result
  text: |-
    [default]
    token_id = "ak-§a22"
    token_secret = "as-«§a22»"
    active = true
- id: 168
  kind: TOML, INI and properties
  via: tool result
  shown: grep
  file: /etc/sssd/sssd.conf
  text: |-
    ldap_default_authtok = «§a18»
- id: 269
  kind: TOML, INI and properties
  via: tool result
  text: |-
    [connections.snowflake]
    account = "xy12345"
    private_key_passphrase = '«§a20»'
- id: 428
  kind: TOML, INI and properties
  via: tool result
  text: |-
    account default
    host smtp.shop.example
    auth on
    user mailer
    password «§a16»
- id: 287
  kind: JSON and XML file
  via: tool result
  text: |-
    {
      "mcpServers": {
        "search": {
          "command": "npx",
          "env": {"BRAVE_API_KEY": "BSA«§u28»"}
        }
      }
    }
- id: 459
  kind: JSON and XML file
  via: tool result
  shown: numbered
  text: |-
    {
      "Jwt": {
        "Issuer": "shop",
        "SigningKey": "«§a48»"
      }
    }
- id: 248
  kind: JSON and XML file
  via: tool result
  text: |-
    {"type": "authorized_user", "client_id": "§d12.apps.googleusercontent.com", "refresh_token": "1//0«§u100»"}
- id: 278
  kind: JSON and XML file
  via: tool result
  shown: grep
  file: config/default.json
  text: |2-
        "dbPassword": "«§a14»",
- id: 216
  kind: JSON and XML file
  via: tool result
  text: |-
    {"username":"shopdata","key":"«§h32»"}
    (end of ~/.kaggle/kaggle.json)
- id: 44
  kind: JSON and XML file
  via: tool result
  shown: diff
  file: appsettings.Production.json
  text: |2-
      "AzureAd": {
        "ClientId": "§U1",
        "ClientSecret": "«§u40»"
      },
- id: 3
  kind: JSON and XML file
  via: tool result
  text: |-
    <server>
      <id>releases</id>
      <username>deploy</username>
      <password>«§a18»</password>
    </server>
- id: 196
  kind: JSON and XML file
  via: tool result
  shown: numbered
  text: |-
    <packageSourceCredentials>
      <shop>
        <add key="Username" value="build" />
        <add key="ClearTextPassword" value="«§a24»" />
      </shop>
    </packageSourceCredentials>
- id: 435
  kind: JSON and XML file
  via: tool result
  text: |-
    <property>
      <name>fs.s3a.secret.key</name>
      <value>«§b40»</value>
    </property>
- id: 28
  kind: JSON and XML file
  via: tool result
  text: |-
    <bean id="dataSource" class="org.apache.commons.dbcp2.BasicDataSource">
      <property name="password" value="«§a14»"/>
    </bean>
- id: 353
  kind: JSON and XML file
  via: tool result
  text: |-
    <machineKey validationKey="«§H128»" decryptionKey="«§H48»" validation="HMACSHA256" />
- id: 383
  kind: JSON and XML file
  via: tool result
  text: |-
    {"mcpServers": {"db": {"command": "uvx", "args": ["db-mcp", "--api-key", "«§a32»"]}}}
- id: 58
  kind: build and deployment file
  via: tool result
  text: |-
    resource "aws_db_instance" "shop" {
      engine   = "postgres"
      username = "shop"
      password = "«§a20»"
    }
- id: 402
  kind: build and deployment file
  via: tool result
  shown: grep
  file: prod.tfvars
  text: |-
    hcloud_token = "«§a64»"
- id: 285
  kind: build and deployment file
  via: tool result
  text: |-
    FROM node:20
    ENV NPM_TOKEN «§U1»
    RUN npm ci
- id: 260
  kind: build and deployment file
  via: tool result
  shown: diff
  file: Dockerfile
  text: |-
    ARG SENTRY_AUTH_TOKEN=«§h64»
- id: 51
  kind: build and deployment file
  via: tool result
  text: |-
    FROM debian:12
    RUN echo 'root:«§a12»' | chpasswd
    EXPOSE 22
- id: 185
  kind: build and deployment file
  via: tool result
  shown: numbered
  text: |-
    jobs:
      test:
        steps:
          - uses: codecov/codecov-action@v4
            with:
              token: «§U1»
- id: 122
  kind: build and deployment file
  via: tool result
  text: "REGISTRY ?= images.shop.example\nVERCEL_TOKEN ?= «§a24»\n\ndeploy:\n\tvercel --prod"
- id: 4
  kind: build and deployment file
  via: tool result
  text: |-
    signingConfigs {
        release {
            storeFile file("release.jks")
            storePassword "«§a14»"
        }
    }
- id: 358
  kind: build and deployment file
  via: tool result
  shown: grep
  file: scripts/deploy.sh
  text: |-
    : "${ADMIN_PASSWORD:=«§a16»}"
- id: 407
  kind: build and deployment file
  via: tool result
  text: |2-
        environment:
          SESSION_SECRET: ${SESSION_SECRET:-«§h48»}
- id: 293
  kind: source code
  via: tool result
  shown: numbered
  text: |-
    DEBUG = False
    SECRET_KEY = 'django-insecure-«§z5#§n9(§n6$§n8^§n7=§n10»'
- id: 75
  kind: source code
  via: tool result
  text: |-
    client = AzureOpenAI(
        api_key="«§h32»",
        api_version="2024-06-01",
    )
- id: 361
  kind: source code
  via: tool result
  shown: diff
  file: agent/search.py
  text: |-
    os.environ["SERPER_API_KEY"] = "«§h40»"
- id: 103
  kind: source code
  via: tool result
  text: |-
    key = os.getenv("WEATHER_API_KEY", "«§h32»")
- id: 444
  kind: source code
  via: tool result
  text: |-
    class Settings(BaseSettings):
        api_secret: str = "«§a40»"
        timeout: int = 30
- id: 280
  kind: source code
  via: tool result
  text: |-
    r = requests.get(url, auth=("deploy", "«§a20»"), timeout=5)
- id: 202
  kind: source code
  via: tool result
  text: |-
    await fetch(url, { headers: { Authorization: `Bearer «§a48»` } });
- id: 427
  kind: source code
  via: tool result
  shown: numbered
  text: "func main() {\n\tapiKey := \"«§a32»\"\n\tclient := weather.New(apiKey)"
- id: 167
  kind: source code
  via: tool result
  text: |-
    req.Header.Set("X-Auth-Token", "«§h32»")
- id: 223
  kind: source code
  via: tool result
  shown: diff
  file: src/main/java/shop/Db.java
  text: |2-
        private static final String DB_PASSWORD = "«§a15»";
- id: 97
  kind: source code
  via: tool result
  text: |-
    define( 'DB_USER', 'wp' );
    define( 'DB_PASSWORD', '«§a18»' );
- id: 67
  kind: source code
  via: tool result
  text: |-
    'mailgun' => [
        'domain' => 'mg.shop.example',
        'secret' => '«§h32-§h8-§h8»',
    ],
- id: 267
  kind: source code
  via: tool result
  text: |-
    const API_TOKEN: &str = "«§a40»";
- id: 416
  kind: source code
  via: tool result
  text: |-
    #define WIFI_SSID "workshop"
    #define WIFI_PASSWORD "«§a12»"
- id: 232
  kind: source code
  via: tool result
  text: |-
    CREATE USER 'shop'@'%' IDENTIFIED BY '«§a16»';
- id: 348
  kind: source code
  via: tool result
  text: |-
    $secure = ConvertTo-SecureString "«§a16»" -AsPlainText -Force
- id: 467
  kind: source code
  via: tool result
  text: |-
    {"cell_type": "code", "source": ["import cohere\n", "api_key = \"«§a40»\"\n"]}
- id: 360
  kind: source code
  via: tool result
  text: |-
    consumer_key <- "§a25"
    consumer_secret <- "«§a50»"
- id: 228
  kind: source code
  via: tool result
  text: |-
    >>> settings.DATABASES["default"]
    {'ENGINE': 'django.db.backends.mysql', 'USER': 'shop', 'PASSWORD': '«§a14»', 'PORT': 3306}
- id: 454
  kind: hard password
  via: tool result
  text: |-
    DB_USER=shop
    DB_PASSWORD=«§a3&§a11»
- id: 153
  kind: hard password
  via: tool result
  shown: numbered
  text: |-
    MYSQL_PASSWORD=«§a6»
    MYSQL_DATABASE=shop
- id: 414
  kind: hard password
  via: tool result
  text: |-
    smtp:
      user: mailer
      password: «§w1§d2»
- id: 43
  kind: hard password
  via: tool result
  text: |-
    backup:
      passphrase: "«§s4»"
- id: 333
  kind: hard password
  via: tool result
  text: |-
    password: '«§a2#§a4;§a9»'
- id: 229
  kind: hard password
  via: tool result
  text: |-
    [mail]
    password = «§a3%§a3*§a9!»
- id: 155
  kind: hard password
  via: tool result
  text: |-
    {"username": "admin", "password": "«§a3\"§a10»"}
- id: 352
  kind: hard password
  via: tool result
  shown: diff
  file: .env
  text: |-
    REDIS_PASSWORD=«§a2(§a4)§a9»
- id: 65
  kind: hard password
  via: tool result
  text: |-
    ROOT_PASSWORD=«§d8»
- id: 281
  kind: hard password
  via: tool result
  text: |-
    const password = "«§W1§W1»";
- id: 266
  kind: hard password
  via: tool result
  text: |-
    db.password=«§a3,§a3<§a9>»
- id: 417
  kind: hard password
  via: tool result
  text: |-
    ADMIN_PASSWORD=«Grü§z3ße§d4»
- id: 14
  kind: hard password
  via: tool result
  text: |-
    password = "«{§a5}§a9»"
- id: 306
  kind: hard password
  via: JSON request
  text: |-
    {"username": "admin", "password": "«§w1»"}
- id: 151
  kind: hard password
  via: JSON request
  text: |-
    {"login": "ops", "passwd": "«§a2 §a3&§a9»"}
- id: 317
  kind: hard password
  via: tool result
  text: |-
    SA_PASSWORD=«§W1_§w1_§d2»
- id: 74
  kind: hard password
  via: prompt
  text: |-
    Use these for the router.
    Username: admin
    Password: «§a10»
- id: 19
  kind: hard password
  via: tool result
  text: |-
    2026-03-02 10:14:07 [Note] A temporary password is generated for root@localhost: «§a2;§a9»
- id: 230
  kind: connection string
  via: tool result
  text: |-
    DATABASE_URL=postgres://shop:«§a20»@db.internal:5432/shop
- id: 205
  kind: connection string
  via: tool result
  shown: numbered
  text: |-
    MONGO_URI="mongodb+srv://app:«§a16»@cluster0.§n5.mongodb.net/shop?retryWrites=true"
- id: 318
  kind: connection string
  via: tool result
  shown: grep
  file: alembic.ini
  text: |-
    sqlalchemy.url = mysql+pymysql://root:«§a3@§a10»@localhost/shop
- id: 297
  kind: connection string
  via: tool result
  text: |-
    url: jdbc:postgresql://db.internal/shop?user=shop&password=«§a16»&ssl=true
- id: 86
  kind: connection string
  via: tool result
  text: |-
    jdbc:sqlserver://sql.internal:1433;databaseName=shop;user=sa;password=«§a14»;encrypt=true
- id: 389
  kind: connection string
  via: tool result
  text: |-
    DefaultEndpointsProtocol=https;AccountName=shopfiles;AccountKey=«§b86»==;EndpointSuffix=core.windows.net
- id: 11
  kind: connection string
  via: tool result
  text: |-
    dsn := "host=db.internal user=shop password=«§a16» dbname=shop sslmode=disable"
- id: 362
  kind: connection string
  via: tool result
  shown: numbered
  text: |-
    db, err := sql.Open("mysql", "shop:«§a16»@tcp(db.internal:3306)/shop")
- id: 265
  kind: connection string
  via: tool result
  text: "origin\thttps://oauth2:«§a24»@git.shop.example/shop/api.git (fetch)"
- id: 23
  kind: connection string
  via: tool result
  text: |-
    HTTPS_PROXY=http://build:«§w1§d2»@proxy.internal:3128
- id: 175
  kind: connection string
  via: tool result
  text: |-
    CLOUDINARY_URL=cloudinary://§d15:«§u27»@shop
- id: 433
  kind: connection string
  via: tool result
  text: |-
    shop.redis.cache.windows.net:6380,password=«§b43»=,ssl=True,abortConnect=False
- id: 212
  kind: credential file
  via: tool result
  text: |-
    machine api.heroku.com
      login deploy
      password «§U1»
- id: 308
  kind: credential file
  via: tool result
  shown: numbered
  text: |-
    machine git.shop.example login ci password «§a20»
- id: 304
  kind: credential file
  via: tool result
  text: |-
    users:
    - name: admin
      user:
        token: «§a64»
- id: 431
  kind: credential file
  via: tool result
  text: |-
    users:
    - name: kind-shop
      user:
        client-certificate-data: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0t§b200
        client-key-data: §(-----BEGIN RSA PRIVATE KEY-----
    M)«§b400»
- id: 211
  kind: credential file
  via: tool result
  text: "{\n\t\"auths\": {\n\t\t\"images.shop.example\": {\n\t\t\t\"auth\": \"«§B20»\"\n\t\t}\n\t}\n}"
- id: 319
  kind: credential file
  via: tool result
  text: |-
    @shop:registry=https://packages.shop.example/
    //packages.shop.example/:_authToken=«§U1»
- id: 109
  kind: credential file
  via: tool result
  shown: numbered
  text: |-
    always-auth=true
    _auth=«§B16»
- id: 422
  kind: credential file
  via: tool result
  text: |-
    [distutils]
    index-servers = internal

    [internal]
    username: deploy
    password: «§a22»
- id: 429
  kind: credential file
  via: tool result
  shown: grep
  file: /home/app/.pgpass
  text: |-
    *:5432:*:postgres:«§a12»
- id: 354
  kind: credential file
  via: tool result
  text: |-
    -----BEGIN OPENSSH PRIVATE KEY-----
    «§b70»
    «§b70»
    «§b70»
    «§b40»==
    -----END OPENSSH PRIVATE KEY-----
- id: 226
  kind: credential file
  via: tool result
  shown: numbered
  text: |-
    -----BEGIN RSA PRIVATE KEY-----
    MIIE«§b60»
    «§b64»
    «§b64»
    «§b22»==
    -----END RSA PRIVATE KEY-----
- id: 100
  kind: credential file
  via: tool result
  text: |-
    {"type": "service_account", "project_id": "shop", "private_key": "-----BEGIN PRIVATE KEY-----\nMIIE«§b60»\n«§b64»\n«§b43»=\n-----END PRIVATE KEY-----\n"}
- id: 197
  kind: credential file
  via: tool result
  text: |-
    -----BEGIN PGP PRIVATE KEY BLOCK-----

    lQOY«§b60»
    «§b64»
    =§b4
    -----END PGP PRIVATE KEY BLOCK-----
- id: 313
  kind: credential file
  via: tool result
  text: |-
    {"kty": "EC", "crv": "P-256", "x": "§u43", "y": "§u43", "d": "«§u43»"}
- id: 409
  kind: cloud tool's output
  via: tool result
  text: |-
    {
        "Name": "prod/billing",
        "SecretString": "«§a32»",
        "VersionStages": ["AWSCURRENT"]
    }
- id: 22
  kind: cloud tool's output
  via: tool result
  text: |-
    [
      {
        "keyName": "key1",
        "permissions": "FULL",
        "value": "«§b86»=="
      }
    ]
- id: 214
  kind: cloud tool's output
  via: tool result
  text: |-
    {
      "primaryKey": "«§b43»=",
      "secondaryKey": "«§b43»="
    }
- id: 379
  kind: cloud tool's output
  via: tool result
  text: |-
    $ gcloud auth print-identity-token
    §J1.«§u342»
- id: 79
  kind: cloud tool's output
  via: tool result
  text: |-
    ====== Data ======
    Key         Value
    ---         -----
    password    «§a20»
    username    shop
- id: 78
  kind: cloud tool's output
  via: tool result
  text: |-
    Unseal Key 1: «§b44»
    Unseal Key 2: «§b44»

    Vault initialized with 2 key shares and a key threshold of 2.
- id: 432
  kind: cloud tool's output
  via: tool result
  text: |-
    kubeadm join 10.0.0.4:6443 --token §n6.«§n16» --discovery-token-ca-cert-hash sha256:§h64
- id: 464
  kind: cloud tool's output
  via: tool result
  text: |-
    Apply complete! Resources: 3 added, 0 changed, 0 destroyed.

    Outputs:

    admin_password = "«§a24»"
- id: 46
  kind: cloud tool's output
  via: tool result
  text: |2-
        To access the server, copy and paste one of these URLs:
            http://localhost:8888/lab?token=«§h48»
- id: 94
  kind: cloud tool's output
  via: tool result
  text: |-
    Password for the [elastic] user successfully reset.
    New value: «§a20»
- id: 47
  kind: cloud tool's output
  via: tool result
  text: |2-
             API URL: http://127.0.0.1:54321
          JWT secret: «§a40»
       S3 Secret Key: «§h64»
- id: 224
  kind: cloud tool's output
  via: tool result
  text: |-
    │ Name              │ Value
    │ ALGOLIA_ADMIN_KEY │ «§h32» │
    │ LOG_LEVEL         │ info │
- id: 291
  kind: command line
  via: tool call
  text: |-
    curl -s -u deploy:«§a18» https://ci.shop.example/api/json
- id: 392
  kind: command line
  via: tool result
  text: |-
    + curl --fail --user 'admin:«§a4!§a9»' https://search.internal:9200/_cat/indices
- id: 118
  kind: command line
  via: tool result
  text: |-
    curl https://api.shop.example/v1/orders \
      -H 'x-api-key: «§a40»' \
      -H 'accept: application/json'
- id: 61
  kind: command line
  via: tool call
  text: |-
    mysql -h db.internal -u root -p«§a14» shop -e 'show tables'
- id: 96
  kind: command line
  via: tool call
  text: |-
    PGPASSWORD=«§a16» psql -h db.internal -U shop -c 'select 1'
- id: 20
  kind: command line
  via: tool call
  text: |-
    sshpass -p '«§a12»' ssh deploy@build.internal uptime
- id: 80
  kind: command line
  via: tool call
  text: |-
    redis-cli -h cache.internal -a «§a24» ping
- id: 462
  kind: command line
  via: tool call
  text: |-
    kubectl create secret generic db --from-literal=username=shop --from-literal=password=«§a18»
- id: 147
  kind: command line
  via: tool result
  text: |-
    + aws configure set aws_secret_access_key «§b40»
- id: 192
  kind: command line
  via: tool call
  text: |-
    az login --service-principal -u §U1 --password «§u40» --tenant §U1
- id: 388
  kind: command line
  via: tool result
  text: |-
    keytool -list -keystore release.jks -storepass «§a12»
- id: 56
  kind: command line
  via: tool result
  text: |-
    [INFO] java -Djavax.net.ssl.keyStorePassword=«§a14» -jar shop.jar
- id: 89
  kind: command line
  via: tool call
  text: |-
    echo "«§a32»" | docker login images.shop.example -u ci --password-stdin
- id: 70
  kind: command line
  via: tool call
  text: |-
    curl -X POST https://auth.shop.example/token -d grant_type=client_credentials -d client_id=shop -d client_secret=«§a32»
- id: 247
  kind: command line
  via: command
  text: |-
    env SEARCH_TOKEN=«§a32» node agent.js
- id: 298
  kind: command line
  via: command
  text: |-
    sh -c 'mongosh --username shop --password «§a16» && python agent.py'
- id: 440
  kind: printed HTTP
  via: tool result
  text: |-
    > GET /v1/me HTTP/2
    > Host: api.shop.example
    > authorization: Basic «§B14»
    > accept: */*
- id: 112
  kind: printed HTTP
  via: tool result
  text: |-
    < HTTP/1.1 302 Found
    < Location: /dashboard
    < Set-Cookie: sessionid=«§n32»; HttpOnly; Path=/; SameSite=Lax
- id: 314
  kind: printed HTTP
  via: tool result
  text: |-
    [{"name": "connect.sid", "value": "s%3A«§u32.§a43»", "domain": "shop.example", "path": "/", "httpOnly": true, "secure": true}]
- id: 315
  kind: printed HTTP
  via: tool result
  text: "# Netscape HTTP Cookie File\n#HttpOnly_shop.example\tFALSE\t/\tTRUE\t1798761600\tuser_session\t«§u48»"
- id: 264
  kind: printed HTTP
  via: tool result
  text: |-
    DEBUG request headers: {'User-Agent': 'python-requests/2.32', 'Ocp-Apim-Subscription-Key': '«§h32»'}
- id: 390
  kind: printed HTTP
  via: tool result
  text: |-
    "headers": [
      {"name": "Accept", "value": "*/*"},
      {"name": "X-Auth-Token", "value": "«§a43»"}
    ]
- id: 372
  kind: printed HTTP
  via: tool result
  shown: numbered
  text: |-
    ### list users
    GET https://shop.okta.com/api/v1/users
    Authorization: SSWS 00«§u40»
- id: 436
  kind: printed HTTP
  via: tool call
  text: |-
    curl -b 'session=«§u44»' https://shop.example/admin/orders
- id: 106
  kind: printed HTTP
  via: tool result
  text: |-
    requests.exceptions.HTTPError: 401 Client Error: Unauthorized for url: https://api.openweathermap.org/data/2.5/weather?q=Oslo&appid=«§h32»
- id: 397
  kind: printed HTTP
  via: tool result
  text: |-
    Download it from https://shopfiles.blob.core.windows.net/exports/q1.csv?sv=2022-11-02&sp=r&se=2026-04-01T00%3A00%3A00Z&sig=«§a20%2B§a22»%3D
- id: 355
  kind: printed HTTP
  via: tool result
  text: |-
    SLACK_WEBHOOK=https://hooks.slack.com/services/T§N10/B§N10/«§a24»
- id: 275
  kind: printed HTTP
  via: tool result
  shown: grep
  file: notify.sh
  text: |-
    curl -d @msg.json https://discord.com/api/webhooks/§d19/«§u68»
- id: 466
  kind: URL
  via: URL
  text: |-
    https://api.shop.example/v1/search?q=boots&api_key=«§a32»
- id: 76
  kind: URL
  via: URL
  text: |-
    https://maps.shop.example/geocode?address=Oslo&key=«§u39»
- id: 424
  kind: URL
  via: URL
  text: |-
    https://graph.shop.example/me?fields=id&access_token=«§a64»
- id: 456
  kind: URL
  via: URL
  text: |-
    https://hooks.slack.com/services/T§N10/B§N10/«§a24»
- id: 328
  kind: URL
  via: URL
  text: |-
    https://hooks.slack.com/triggers/T§N10/§d13/«§h32»
- id: 138
  kind: URL
  via: URL
  text: |-
    https://discord.com/api/webhooks/§d19/«§u68»?wait=true
- id: 29
  kind: URL
  via: URL
  text: |-
    https://shop.webhook.office.com/webhookb2/§U1@§U1/IncomingWebhook/«§h32»/§U1
- id: 105
  kind: URL
  via: URL
  text: |-
    https://api.telegram.org/bot§d10:AA«§u33»/sendMessage
- id: 320
  kind: URL
  via: URL
  text: |-
    https://mcp.zapier.com/api/mcp/s/«§a96»/mcp
- id: 114
  kind: URL
  via: URL
  text: |-
    https://eth-mainnet.g.alchemy.com/v2/«§u32»
- id: 430
  kind: URL
  via: URL
  text: |-
    https://shop.firebaseio.com/orders.json?auth=«§a40»
- id: 7
  kind: URL
  via: URL
  text: |-
    https://sms.shop.example/send?user=shop&pwd=«§a10»&to=ops
- id: 368
  kind: URL
  via: URL
  text: |-
    https://maker.ifttt.com/trigger/deployed/with/key/«§u22»
- id: 233
  kind: URL
  via: URL
  text: |-
    https://api.shop.example/translate?subscription-key=«§h32»&to=de
- id: 98
  kind: header
  via: request header
  text: |-
    Authorization: Bearer «§u48»
- id: 34
  kind: header
  via: request header
  text: |-
    Authorization: OAuth oauth_consumer_key="§a25", oauth_token="«§a50»", oauth_signature="«§a27»%3D"
- id: 201
  kind: header
  via: request header
  text: |-
    xi-api-key: «§h32»
- id: 145
  kind: header
  via: request header
  text: |-
    X-Subscription-Token: «§u31»
- id: 207
  kind: header
  via: request header
  text: |-
    DD-APPLICATION-KEY: «§h40»
- id: 365
  kind: header
  via: request header
  text: |-
    auth-token-bin: «§b43»
- id: 52
  kind: header
  via: request header
  text: |-
    Cookie: theme=dark; sid=«§u32»
- id: 172
  kind: header
  via: request header
  text: |-
    Helicone-Auth: Bearer «§u40»
- id: 263
  kind: header
  via: request header
  text: |-
    x-functions-key: «§u54»==
- id: 27
  kind: header
  via: request header
  text: |-
    X-Parse-Master-Key: «§a40»
- id: 387
  kind: header
  via: request header
  text: |-
    Sec-WebSocket-Protocol: realtime, openai-insecure-api-key.ek_«§h32»
- id: 255
  kind: header
  via: request header
  text: |-
    X-ClickHouse-Key: «§a16»
- id: 413
  kind: header
  via: response header
  text: |-
    Set-Cookie: __Host-session=«§u48»; Secure; HttpOnly; Path=/
- id: 42
  kind: header
  via: response header
  text: |-
    X-Subject-Token: gAAAAAB«§u176»
- id: 161
  kind: login and vault answer
  via: JSON answer
  url: https://auth.shop.example/oauth/token
  text: |-
    {"access_token": "«§u48»", "token_type": "Bearer", "expires_in": 3600, "refresh_token": "«§u64»"}
- id: 339
  kind: login and vault answer
  via: JSON answer
  url: https://api.shop.example/login
  text: |-
    {"token": "«§h40»"}
- id: 371
  kind: login and vault answer
  via: JSON answer
  url: https://api.shop.example/auth/local
  text: |-
    {"jwt": "§J1.«§u43»", "user": {"id": 7}}
- id: 55
  kind: login and vault answer
  via: JSON answer
  url: https://api.shop.example/login
  text: |-
    {"data": {"authToken": "«§u43»", "userId": "§a17"}, "status": "success"}
- id: 391
  kind: login and vault answer
  via: JSON answer
  url: https://vault.shop.example/v1/secret/data/shop
  text: |-
    {"data": {"data": {"db_pass": "«§a18»", "db_user": "shop"}, "metadata": {"version": 3}}}
- id: 41
  kind: login and vault answer
  via: JSON answer
  url: https://secretsmanager.eu-west-1.amazonaws.com/
  text: |-
    {"Name": "prod/db", "SecretString": "{\"username\":\"shop\",\"password\":\"«§a20»\"}", "VersionId": "§U1"}
- id: 69
  kind: login and vault answer
  via: JSON answer
  url: https://secretmanager.googleapis.com/v1/projects/shop/secrets/db/versions/latest:access
  text: |-
    {"name": "projects/§d12/secrets/db/versions/1", "payload": {"data": "«§e24»"}}
- id: 227
  kind: login and vault answer
  via: JSON answer
  url: https://api.openai.com/v1/realtime/sessions
  text: |-
    {"object": "realtime.session", "client_secret": {"value": "ek_«§h32»", "expires_at": 1798761600}}
- id: 108
  kind: login and vault answer
  via: JSON answer
  url: https://api.shop.example/v1/webhooks
  text: |-
    {"id": "wh_§a14", "events": ["order.paid"], "signing_secret": "«§a32»"}
- id: 242
  kind: login and vault answer
  via: JSON answer
  url: https://api.shop.example/mfa/enrol
  text: |-
    {"uri": "otpauth://totp/Shop:ops?secret=«§t32»&issuer=Shop"}
- id: 330
  kind: login and vault answer
  via: JSON answer
  url: https://api.shop.example/parse/login
  text: |-
    {"objectId": "§a10", "sessionToken": "r:«§h32»"}
- id: 124
  kind: login and vault answer
  via: text answer
  url: https://git.shop.example/login/oauth/access_token
  text: |-
    access_token=«§h40»&scope=repo&token_type=bearer
- id: 378
  kind: login and vault answer
  via: text answer
  url: https://shop.my.salesforce.com/services/Soap/u/60.0
  text: |-
    <loginResponse><result><passwordExpired>false</passwordExpired><sessionId>00D§a12!«§a96»</sessionId></result></loginResponse>
- id: 157
  kind: login and vault answer
  via: text answer
  url: https://api.shop.example/oauth/access_token
  text: |-
    oauth_token=«§a40»&oauth_token_secret=«§a45»&user_id=7
- id: 403
  kind: login and vault answer
  via: text answer
  url: https://shop.example/settings/api
  text: |-
    <label>Your API key</label><input type="text" name="api_key" value="«§a40»" readonly>
- id: 385
  kind: login and vault answer
  via: text answer
  url: https://shop.example/app
  text: |-
    <script>window.config = {region: "eu", accessToken: "«§u48»"};</script>
- id: 457
  kind: request body and form
  via: JSON request
  text: |-
    {"currentPassword": "«§a12»", "newPassword": "«§a16»"}
- id: 64
  kind: request body and form
  via: JSON request
  url: https://vault.shop.example/v1/auth/approle/login
  text: |-
    {"role_id": "§U1", "secret_id": "«§U1»"}
- id: 152
  kind: request body and form
  via: JSON request
  text: |-
    {"client_id": "§h24", "secret": "«§h30»", "institution_id": "ins_3"}
- id: 294
  kind: request body and form
  via: JSON request
  text: |-
    {"query": "mutation { login(username: \"ops\", password: \"«§a14»\") { id } }"}
- id: 156
  kind: request body and form
  via: JSON request
  text: |-
    {"jsonrpc": "2.0", "id": 4, "method": "tools/call", "params": {"name": "connect", "arguments": {"host": "db", "user": "shop", "pass": "«§a14»"}}}
- id: 250
  kind: request body and form
  via: JSON request
  text: |-
    {"model": "claude-sonnet-4-5", "mcp_servers": [{"type": "url", "url": "https://mcp.shop.example/sse", "authorization_token": "«§u40»"}]}
- id: 12
  kind: request body and form
  via: JSON request
  text: |-
    {"model": "gpt-4o", "tools": [{"type": "mcp", "server_label": "shop", "headers": {"X-Shop-Token": "«§a32»"}}]}
- id: 338
  kind: request body and form
  via: JSON request
  text: |-
    {"AuthFlow": "USER_PASSWORD_AUTH", "AuthParameters": {"USERNAME": "ops", "PASSWORD": "«§a14»"}}
- id: 90
  kind: request body and form
  via: form
  text: |-
    user%5Blogin%5D=ops&user%5Bpassword%5D=«§a14»
- id: 423
  kind: request body and form
  via: form
  text: |-
    j_username=ops&j_password=«§w1§d2»
- id: 254
  kind: request body and form
  via: form
  text: |-
    token=«§a30»&user=§a30&message=Build+finished
- id: 342
  kind: request body and form
  via: form
  text: |-
    username=ops&password1=«§a14»&password2=«§a14»
- id: 186
  kind: request body and form
  via: multipart
  text: |
    --boundary
    Content-Disposition: form-data; name="api_secret"

    «§a32»
    --boundary--
