# Made-up secrets in ordinary surroundings, model-labelled. cases.py explains the fields and the notation.
# This is the third of each kind, drawn at random, which was held back while the rules were written.
- id: 130
  kind: AI vendor
  via: tool result
  shown: grep
  file: .env.backup
  text: |-
    # old openai: sk-admin-«§u58»T3BlbkFJ«§u58»
- id: 234
  kind: AI vendor
  via: tool result
  shown: numbered
  text: |-
    integrations:
      openai: sk-«§a20»T3BlbkFJ«§a20»
      retries: 3
- id: 190
  kind: AI vendor
  via: prompt
  text: |-
    Here is the Gemini key for staging, AIzaSy«§u33» - please wire it into the deploy script.
- id: 359
  kind: AI vendor
  via: tool result
  text: |-
    service,owner,credential,rotated
    bedrock,platform,bedrock-api-key-§(bedrock.amazonaws.com)«§b220»,2026-01-12
- id: 312
  kind: AI vendor
  via: tool result
  shown: numbered
  text: |-
    integrations:
      xai: xai-«§a80»
      retries: 3
- id: 120
  kind: AI vendor
  via: prompt
  text: |-
    Here is the Fireworks key for staging, fw_«§a24» - please wire it into the deploy script.
- id: 101
  kind: AI vendor
  via: tool result
  text: |-
    service,owner,credential,rotated
    cerebras,platform,csk-«§n48»,2026-01-12
- id: 154
  kind: AI vendor
  via: tool result
  text: |-
    2026-03-02T10:14:07Z ERROR pinecone: authentication failed for pcsk_«§a6_§a63» (status 401)
- id: 49
  kind: AI vendor
  via: tool result
  text: |-
    Traceback (most recent call last):
      File "sync.py", line 12, in <module>
        session = langfuse_login('sk-lf-«§U1»')
    TimeoutError: timed out
- id: 141
  kind: AI vendor
  via: tool result
  shown: diff
  file: docs/onboarding.md
  text: |-
    To reach E2B, sign in with `e2b_«§h40»`.
- id: 160
  kind: AI vendor
  via: tool result
  shown: numbered
  text: |-
    integrations:
      apify: apify_api_«§a36»
      retries: 3
- id: 282
  kind: AI vendor
  via: JSON answer
  text: |-
    {"results": [{"page": "Team logins", "text": "Wandb (production): wandb_v1_«§a27_§a49»"}]}
- id: 25
  kind: other vendor
  via: tool result
  shown: numbered
  text: |-
    integrations:
      1password: ops_eyJ«§a300»
      retries: 3
- id: 33
  kind: other vendor
  via: tool result
  shown: numbered
  text: |-
    from clients import AirtableClient

    client = AirtableClient("pat§a14.«§h64»")
- id: 62
  kind: other vendor
  via: tool result
  shown: diff
  file: docs/onboarding.md
  text: |-
    To reach Atlassian, sign in with `ATATT3«§u177=§H8»`.
- id: 246
  kind: other vendor
  via: tool result
  shown: numbered
  text: |-
    integrations:
      databricks: dapi«§h32»
      retries: 3
- id: 410
  kind: other vendor
  via: tool call
  text: |-
    ./scripts/check-access digitalocean dop_v1_«§h64»
- id: 349
  kind: other vendor
  via: tool result
  text: |-
    Traceback (most recent call last):
      File "sync.py", line 12, in <module>
        session = digitalocean_login('doo_v1_«§h64»')
    TimeoutError: timed out
- id: 117
  kind: other vendor
  via: prompt
  text: |-
    Here is the Dropbox key for staging, sl.«§u135» - please wire it into the deploy script.
- id: 164
  kind: other vendor
  via: tool result
  text: |-
    Traceback (most recent call last):
      File "sync.py", line 12, in <module>
        session = duffel_login('duffel_live_«§u43»')
    TimeoutError: timed out
- id: 21
  kind: other vendor
  via: tool result
  shown: grep
  file: .env.backup
  text: |-
    # old dynatrace: dt0c01.§N24.«§N64»
- id: 337
  kind: other vendor
  via: tool result
  shown: grep
  file: .env.backup
  text: |-
    # old facebook: EAAM«§a180»
- id: 310
  kind: other vendor
  via: tool result
  shown: diff
  file: docs/onboarding.md
  text: |-
    To reach GitHub, sign in with `ghs_«§a36»`.
- id: 300
  kind: other vendor
  via: text answer
  text: |-
    <tr><td>GitHub</td><td><code>ghr_«§a36»</code></td><td>active</td></tr>
- id: 159
  kind: other vendor
  via: tool result
  shown: numbered
  text: |-
    from clients import GitLabClient

    client = GitLabClient("gloas-«§h64»")
- id: 292
  kind: other vendor
  via: tool result
  shown: diff
  file: docs/onboarding.md
  text: |-
    To reach GitLab, sign in with `glagent-«§u50»`.
- id: 231
  kind: other vendor
  via: tool call
  text: |-
    ./scripts/check-access gitlab glcbt-64_«§u20»
- id: 375
  kind: other vendor
  via: tool result
  shown: diff
  file: docs/onboarding.md
  text: |-
    To reach Grafana, sign in with `glsa_«§a32_§h8»`.
- id: 18
  kind: other vendor
  via: prompt
  text: |-
    Here is the Grafana key for staging, glc_eyJ«§b120»= - please wire it into the deploy script.
- id: 332
  kind: other vendor
  via: prompt
  text: |-
    I get a 401 from Harness with pat.§u22.§h24.«§a20». Has it expired?
- id: 394
  kind: other vendor
  via: tool result
  shown: grep
  file: src/services.ts
  text: |-
    export const service = connect('terraform', '§a14.atlasv1.«§a67»');
- id: 450
  kind: other vendor
  via: text answer
  text: |-
    <tr><td>Infracost</td><td><code>ico-«§a32»</code></td><td>active</td></tr>
- id: 240
  kind: other vendor
  via: tool result
  text: |-
    2026-03-02T10:14:07Z ERROR linear: authentication failed for lin_api_«§a40» (status 401)
- id: 95
  kind: other vendor
  via: tool result
  shown: diff
  file: docs/onboarding.md
  text: |-
    To reach Mailgun, sign in with `key-«§h32»`.
- id: 139
  kind: other vendor
  via: tool result
  text: |
    Created. Copy it now, since MaxMind will not show it again:

        «§a6_§a29»_mmk
- id: 396
  kind: other vendor
  via: tool result
  shown: diff
  file: docs/onboarding.md
  text: |-
    To reach NewRelic, sign in with `NRII-«§a32»`.
- id: 460
  kind: other vendor
  via: prompt
  text: |-
    I get a 401 from SendGrid with SG.«§u22.§u43». Has it expired?
- id: 170
  kind: other vendor
  via: prompt
  text: |-
    Here is the Brevo key for staging, xkeysib-«§h64-§a16» - please wire it into the deploy script.
- id: 377
  kind: other vendor
  via: JSON request
  text: |-
    {"channel": "ops", "text": "Rotated Sentry. The new one is sntrys_§({"iat":1767225600.5,"url":"https://sentry.io","region_url":"https://us.sentry.io","org":"shop"})_«§b43»"}
- id: 395
  kind: other vendor
  via: tool result
  shown: numbered
  text: |-
    integrations:
      sonar: squ_«§h40»
      retries: 3
- id: 336
  kind: other vendor
  via: tool result
  shown: grep
  file: src/services.ts
  text: |-
    export const service = connect('sourcegraph', 'sgp_§h16_«§h40»');
- id: 418
  kind: other vendor
  via: text answer
  text: |-
    <tr><td>Stripe</td><td><code>whsec_«§a32»</code></td><td>active</td></tr>
- id: 129
  kind: other vendor
  via: JSON request
  text: |-
    {"channel": "ops", "text": "Rotated Vault. The new one is hvb.«§u150»"}
- id: 113
  kind: other vendor
  via: text answer
  text: |-
    <tr><td>Docker</td><td><code>dckr_pat_«§u27»</code></td><td>active</td></tr>
- id: 344
  kind: env file
  via: tool result
  text: |-
    # the bot
    TOKEN=«§a40»
    PREFIX=!
- id: 451
  kind: env file
  via: tool result
  shown: grep
  file: .env.local
  text: |-
    NEXTAUTH_SECRET="«§b43»="
- id: 102
  kind: env file
  via: tool result
  text: |-
    APP_NAME=Shop
    APP_KEY=base64:«§b43»=
    APP_DEBUG=false
- id: 455
  kind: env file
  via: tool result
  shown: grep
  file: deploy/prod.env
  text: |-
    ENCRYPTION_KEY=«§h64»
- id: 68
  kind: env file
  via: tool result
  text: |-
    declare -x HOME="/root"
    declare -x CO_API_KEY="«§a40»"
- id: 24
  kind: env file
  via: tool result
  text: |-
    TWILIO_ACCOUNT_SID=AC§h32
    TWILIO_AUTH_TOKEN=«§h32»
- id: 37
  kind: env file
  via: tool result
  text: |-
    AIRFLOW__CORE__EXECUTOR=LocalExecutor
    AIRFLOW__CORE__FERNET_KEY=«§u43»=
- id: 45
  kind: env file
  via: tool result
  text: |-
    REDISCLI_AUTH=«§a32»
- id: 426
  kind: env file
  via: prompt
  text: |-
    My .env is below. Why does the login fail?

    KEYCLOAK_REALM=shop
    KEYCLOAK_CLIENT_SECRET=«§a32»
- id: 245
  kind: YAML
  via: tool result
  text: |-
    apiVersion: v1
    kind: Secret
    metadata:
      name: db
    type: Opaque
    data:
      password: «§e16»
- id: 259
  kind: YAML
  via: tool result
  shown: diff
  file: charts/shop/values.yaml
  text: |-
    grafana:
      adminUser: admin
      adminPassword: «§a20»
- id: 346
  kind: YAML
  via: tool result
  shown: grep
  file: group_vars/all.yml
  text: |-
    ansible_become_pass: «§a12»
- id: 176
  kind: YAML
  via: tool result
  text: |-
    scrape_configs:
      - job_name: api
        authorization:
          type: Bearer
          credentials: «§a40»
- id: 316
  kind: YAML
  via: tool result
  text: |-
    apiVersion: v1
    kind: Secret
    metadata:
      name: regcred
    type: kubernetes.io/dockerconfigjson
    data:
      .dockerconfigjson: eyJhdXRocyI6«§b140»
- id: 31
  kind: YAML
  via: tool result
  text: |-
    kind: Secret
    apiVersion: v1
    metadata:
      name: billing
    stringData:
      webhook-secret: «§a32»
- id: 289
  kind: TOML, INI and properties
  via: tool result
  text: |-
    [database]
    host       = "db.internal"
    password   = "«§a18»"
    pool_size  = 10
- id: 350
  kind: TOML, INI and properties
  via: tool result
  shown: numbered
  text: |-
    [[runners]]
      name = "builder"
      token = "«§u20»"
      executor = "docker"
- id: 206
  kind: TOML, INI and properties
  via: tool result
  text: |-
    [default]
    aws_access_key_id = ASIA§N16
    aws_secret_access_key = «§b40»
    aws_session_token = IQoJb3JpZ2lu«§b300»
- id: 72
  kind: TOML, INI and properties
  via: tool result
  shown: numbered
  text: |-
    bind 127.0.0.1
    port 6379
    requirepass «§a32»
    appendonly yes
- id: 445
  kind: TOML, INI and properties
  via: tool result
  text: |-
    [security]
    INSTALL_LOCK = true
    SECRET_KEY = «§a64»
- id: 188
  kind: TOML, INI and properties
  via: tool result
  text: |-
    network={
        ssid="office"
        psk="«§a16»"
    }
- id: 347
  kind: JSON and XML file
  via: tool result
  text: |-
    {"name": "Staging", "values": [{"key": "api_token", "value": "«§a36»", "type": "secret", "enabled": true}]}
- id: 82
  kind: JSON and XML file
  via: tool result
  text: |-
    "Config": {
        "Env": [
            "POSTGRES_USER=shop",
            "POSTGRES_PASSWORD=«§a16»",
            "PGDATA=/var/lib/postgresql/data"
        ]
    }
- id: 204
  kind: JSON and XML file
  via: tool result
  text: |-
    <tomcat-users>
      <user username="manager" password="«§a12»" roles="manager-gui"/>
    </tomcat-users>
- id: 191
  kind: JSON and XML file
  via: tool result
  shown: grep
  file: res/values/strings.xml
  text: |2-
        <string name="twitter_consumer_secret">«§a50»</string>
- id: 307
  kind: JSON and XML file
  via: tool result
  text: |-
    <dict>
      <key>API_SECRET</key>
      <string>«§a40»</string>
    </dict>
- id: 87
  kind: JSON and XML file
  via: tool result
  text: |-
    {"outputs": {"db_password": {"value": "«§a20»", "type": "string", "sensitive": true}}}
- id: 452
  kind: build and deployment file
  via: tool result
  shown: numbered
  text: |-
    provider "cloudflare" {
      api_token = "«§u40»"
    }
- id: 449
  kind: build and deployment file
  via: tool result
  text: |-
    variable "db_password" {
      type    = string
      default = "«§a16»"
    }
- id: 2
  kind: build and deployment file
  via: tool result
  text: |-
    variables:
      DEPLOY_USER: ci
      DEPLOY_PASS: "«§a18»"
- id: 180
  kind: build and deployment file
  via: tool result
  text: |-
    pipeline {
      environment {
        NEXUS_CREDENTIALS = 'deploy:«§a16»'
      }
    }
- id: 251
  kind: build and deployment file
  via: tool result
  text: |-
    location /api/ {
        proxy_set_header X-Api-Key "«§a32»";
        proxy_pass http://backend;
    }
- id: 116
  kind: source code
  via: tool result
  shown: grep
  file: app/db.py
  text: |-
    conn = psycopg2.connect(host="db", user="shop", password="«§a14»")
- id: 393
  kind: source code
  via: tool result
  text: |-
    app.config["JWT_SECRET_KEY"] = "«§u43»"
- id: 448
  kind: source code
  via: tool result
  shown: numbered
  text: |-
    const accountSid = 'AC§h32';
    const authToken = '«§h32»';
- id: 32
  kind: source code
  via: tool result
  text: |-
    const transporter = nodemailer.createTransport({
      service: 'gmail',
      auth: { user: 'alerts', pass: '«§z16»' },
    });
- id: 6
  kind: source code
  via: tool result
  shown: grep
  file: src/auth.ts
  text: |-
    const JWT_SECRET = process.env.JWT_SECRET || "«§a32»";
- id: 123
  kind: source code
  via: tool result
  text: |-
    app.use(session({ secret: '«§h40»', resave: false }));
- id: 331
  kind: source code
  via: tool result
  text: |-
    dataSource.setUsername("shop");
    dataSource.setPassword("«§a16»");
- id: 270
  kind: source code
  via: tool result
  text: |-
    Devise.setup do |config|
      config.secret_key = '«§h128»'
    end
- id: 461
  kind: source code
  via: tool result
  text: |-
    CREATE USER shop WITH ENCRYPTED PASSWORD '«§a18»';
- id: 351
  kind: source code
  via: tool result
  text: |-
    private const val CLIENT_SECRET = "«§h32»"
- id: 135
  kind: hard password
  via: tool result
  text: |-
    ADMIN_PASSWORD='«$§a13»'
- id: 286
  kind: hard password
  via: tool result
  text: |-
    POSTGRES_PASSWORD=«§w1»
- id: 323
  kind: hard password
  via: tool result
  text: |-
    VAULT_PASSWORD=«§w4»
- id: 408
  kind: hard password
  via: tool result
  text: |-
    LDAP_BIND_PASSWORD="«§W1 §W1 §d4!»"
- id: 220
  kind: hard password
  via: tool result
  shown: grep
  file: config.py
  text: |-
    DB_PASSWORD = "«§W1@§d4»"
- id: 425
  kind: hard password
  via: tool result
  text: |-
    MAIL_PASSWORD="«§z4 §z4 §z4 §z4»"
- id: 345
  kind: hard password
  via: tool result
  text: |-
    FTP_PASS=«§W1.§W1»
- id: 290
  kind: hard password
  via: tool result
  text: |-
    export DB_PASSWORD='«/§a6+§a9»'
- id: 398
  kind: hard password
  via: prompt
  text: |-
    Log in to the staging admin page. The username is admin and the password is «§W1§d3!»
- id: 374
  kind: connection string
  via: tool result
  text: |-
    broker_url = "redis://:«§a32»@cache.internal:6379/0"
- id: 193
  kind: connection string
  via: tool result
  text: |-
    amqp.exceptions.AccessRefused: could not connect to amqps://worker:«§a4%40§a10»@mq.internal/prod
- id: 165
  kind: connection string
  via: tool result
  text: |-
    "Default": "Server=sql.internal;Database=Shop;User Id=sa;Password=«§a5!§a9»;TrustServerCertificate=True"
- id: 121
  kind: connection string
  via: tool result
  text: |-
    conn = pyodbc.connect("DRIVER={ODBC Driver 18 for SQL Server};SERVER=sql;UID=shop;PWD=«§a14»")
- id: 384
  kind: connection string
  via: tool result
  text: |-
    Endpoint=sb://shop.servicebus.windows.net/;SharedAccessKeyName=RootManageSharedAccessKey;SharedAccessKey=«§b43»=
- id: 208
  kind: connection string
  via: tool result
  text: |-
    spring.datasource.url=jdbc:oracle:thin:shop/«§a14»@//ora.internal:1521/PROD
- id: 99
  kind: credential file
  via: tool result
  text: |-
    $ cat ~/.pgpass
    db.internal:5432:shop:shop:«§a16»
- id: 9
  kind: credential file
  via: tool result
  text: |-
    https://ci:«§a28»@git.shop.example
- id: 222
  kind: credential file
  via: tool result
  text: |-
    git.shop.example:
        user: ci
        oauth_token: «§h40»
        git_protocol: https
- id: 326
  kind: credential file
  via: tool result
  text: |-
    $ head -3 tls.key
    -----BEGIN PRIVATE KEY-----
    MIIE«§b60»
    «§b64»
- id: 305
  kind: credential file
  via: tool result
  shown: diff
  file: certs/signing.pem
  text: |-
    -----BEGIN EC PRIVATE KEY-----
    MHcC«§b60»
    «§b64»
    «§b34»==
    -----END EC PRIVATE KEY-----
- id: 63
  kind: credential file
  via: tool result
  text: |-
    npmRegistryServer: "https://packages.shop.example"
    npmAuthToken: "«§a40»"
- id: 133
  kind: credential file
  via: tool result
  text: |-
    protocol=https
    host=git.shop.example
    username=ci
    password=«§a24»
- id: 210
  kind: cloud tool's output
  via: tool result
  text: |-
    {
        "AccessKey": {
            "UserName": "ci",
            "AccessKeyId": "AKIA§N16",
            "Status": "Active",
            "SecretAccessKey": "«§b40»"
        }
    }
- id: 59
  kind: cloud tool's output
  via: tool result
  text: |-
    {
        "Parameter": {
            "Name": "/prod/db/password",
            "Type": "SecureString",
            "Value": "«§a20»"
        }
    }
- id: 182
  kind: cloud tool's output
  via: tool result
  text: |-
    {
      "appId": "§U1",
      "displayName": "ci",
      "password": "«§a5~§u34»",
      "tenant": "§U1"
    }
- id: 81
  kind: cloud tool's output
  via: tool result
  text: |-
    Key                  Value
    ---                  -----
    token                s.«§a24»
    token_duration       768h
    token_renewable      true
- id: 453
  kind: cloud tool's output
  via: tool result
  text: |-
    === shop-api Config Vars
    LANG:             en_US.UTF-8
    SESSION_SECRET:   «§h64»
- id: 17
  kind: cloud tool's output
  via: tool result
  text: |2-
        Environment:
          LOG_LEVEL:       info
          MINIO_ROOT_PASSWORD:  «§a20»
        Mounts:  <none>
- id: 177
  kind: command line
  via: tool call
  text: |-
    curl -H "Authorization: token «§h40»" https://git.shop.example/api/v1/user
- id: 401
  kind: command line
  via: tool result
  text: |2-
      412  docker login -u ci -p «§a24» images.shop.example
      413  docker push images.shop.example/api
- id: 50
  kind: command line
  via: tool result
  text: |-
    app   2211  0.3  1.2 cloudflared tunnel run --token «§a120»
- id: 335
  kind: command line
  via: tool call
  text: |-
    helm upgrade shop ./chart --set postgresql.auth.password=«§a16»
- id: 48
  kind: command line
  via: tool call
  text: |-
    openssl pkcs12 -export -in cert.pem -inkey key.pem -out shop.p12 -passout pass:«§a14»
- id: 404
  kind: command line
  via: tool call
  text: |-
    docker run -d -e MINIO_ROOT_USER=shop -e MINIO_SECRET_KEY=«§a32» minio/minio server /data
- id: 236
  kind: command line
  via: tool call
  text: |-
    ngrok config add-authtoken «§a27_§a21»
- id: 179
  kind: command line
  via: command
  text: |-
    python agent.py --api-key «§a32» --task triage
- id: 262
  kind: printed HTTP
  via: tool result
  text: |-
    GET /account HTTP/1.1
    Host: shop.example
    Cookie: theme=dark; PHPSESSID=«§n26»; lang=en
- id: 15
  kind: printed HTTP
  via: tool result
  text: |-
    send: b'GET /api/v4/projects HTTP/1.1\r\nHost: git.shop.example\r\nPRIVATE-TOKEN: «§u20»\r\n\r\n'
- id: 327
  kind: printed HTTP
  via: tool result
  text: |-
    10.0.3.7 - - [02/Mar/2026:10:14:07 +0000] "GET /v1/feed?api_key=«§a32»&page=2 HTTP/1.1" 200 512
- id: 340
  kind: printed HTTP
  via: tool result
  text: |-
    AxiosError: Request failed with status code 401
      config: {
        headers: { Accept: 'application/json', Authorization: 'Bearer «§u43»' },
- id: 277
  kind: printed HTTP
  via: tool result
  text: |-
    <RequestsCookieJar[<Cookie JSESSIONID=«§H32» for shop.example/>]>
- id: 322
  kind: printed HTTP
  via: tool result
  text: |-
    POST /login HTTP/1.1
    Content-Type: application/x-www-form-urlencoded

    username=ops&password=«§a5%21§a9»&remember=1
- id: 321
  kind: URL
  via: URL
  text: |-
    https://shop.example/oauth/callback?code=«§u43»&state=§a16
- id: 198
  kind: URL
  via: URL
  text: |-
    https://shop-fn.azurewebsites.net/api/resize?code=«§u54»==
- id: 311
  kind: URL
  via: URL
  text: |-
    https://mcp.firecrawl.dev/fc-«§h32»/v2/mcp
- id: 203
  kind: URL
  via: URL
  text: |-
    https://mcp.tavily.com/mcp/?tavilyApiKey=«§a32»
- id: 171
  kind: URL
  via: URL
  text: |-
    https://mainnet.infura.io/v3/«§h32»
- id: 1
  kind: URL
  via: URL
  text: |-
    https://shop.s3.amazonaws.com/q1.csv?X-Amz-Algorithm=AWS4-HMAC-SHA256&X-Amz-Expires=900&X-Amz-Security-Token=«§a200»&X-Amz-Signature=«§h64»
- id: 439
  kind: URL
  via: URL
  text: |-
    https://shop.example/account;jsessionid=«§H32»?tab=orders
- id: 115
  kind: header
  via: request header
  text: |-
    Authorization: Basic «§B14»
- id: 187
  kind: header
  via: request header
  text: |-
    X-Vault-Token: s.«§a24»
- id: 88
  kind: header
  via: request header
  text: |-
    CF-Access-Client-Secret: «§h64»
- id: 273
  kind: header
  via: request header
  text: |-
    X-RapidAPI-Key: «§n50»
- id: 373
  kind: header
  via: request header
  text: |-
    Referer: https://shop.example/reset-password?token=«§u43»
- id: 237
  kind: header
  via: response header
  text: |-
    Location: https://shop.example/callback#access_token=«§u48»&token_type=bearer
- id: 30
  kind: header
  via: response header
  text: |-
    access-token: «§u22»
- id: 343
  kind: login and vault answer
  via: JSON answer
  url: https://vault.shop.example/v1/auth/approle/login
  text: |-
    {"auth": {"client_token": "s.«§a24»", "policies": ["default"], "lease_duration": 2764800}}
- id: 324
  kind: login and vault answer
  via: JSON answer
  url: https://vault.shop.example/v1/auth/approle/role/ci/secret-id
  text: |-
    {"data": {"secret_id": "«§U1»", "secret_id_ttl": 600}}
- id: 284
  kind: login and vault answer
  via: JSON answer
  url: https://secretsmanager.eu-west-1.amazonaws.com/
  text: |-
    {"Name": "prod/search", "SecretString": "«§a40»", "VersionId": "§U1"}
- id: 252
  kind: login and vault answer
  via: JSON answer
  url: https://shop.vault.azure.net/secrets/billing
  text: |-
    {"value": "«§a32»", "id": "https://shop.vault.azure.net/secrets/billing/§h32", "attributes": {"enabled": true}}
- id: 258
  kind: login and vault answer
  via: JSON answer
  url: https://cognito-idp.eu-west-1.amazonaws.com/
  text: |-
    {"AuthenticationResult": {"ExpiresIn": 3600, "IdToken": "§J1.«§u342»", "RefreshToken": "eyJjdHkiOiJKV1QifQ.«§u200.§u16.§u300.§u22»"}}
- id: 302
  kind: login and vault answer
  via: JSON answer
  url: https://api.shop.example/v1/api-keys
  text: |-
    {"id": 41, "name": "ci", "key": "«§a48»", "message": "Store this key now. It will not be shown again."}
- id: 274
  kind: login and vault answer
  via: JSON answer
  text: |-
    {"authorizationData": [{"authorizationToken": "«§B200»", "expiresAt": 1798761600}]}
- id: 256
  kind: login and vault answer
  via: text answer
  url: https://sts.amazonaws.com/
  text: |-
    <Credentials><AccessKeyId>ASIA§N16</AccessKeyId><SecretAccessKey>«§b40»</SecretAccessKey><SessionToken>«§b300»</SessionToken></Credentials>
- id: 40
  kind: request body and form
  via: JSON request
  text: |-
    {"username": "ops", "password": "«§a14»"}
- id: 434
  kind: request body and form
  via: JSON request
  text: |-
    {"app_id": "cli_§h16", "app_secret": "«§a32»"}
- id: 219
  kind: request body and form
  via: JSON request
  text: |-
    {"envVars": [{"key": "MAILER_PASSWORD", "value": "«§a18»"}]}
- id: 107
  kind: request body and form
  via: form
  text: |-
    grant_type=client_credentials&client_id=shop&client_secret=«§a10%7E§a24»
- id: 209
  kind: request body and form
  via: form
  text: |-
    grant_type=authorization_code&code=«§u43»&code_verifier=«§u64»&client_id=shop
- id: 441
  kind: request body and form
  via: form
  text: |-
    log=ops&pwd=«§a4%26§a9»&wp-submit=Log+In
