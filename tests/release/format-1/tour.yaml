format: 1
command: [python, agent.py]
folder: ..
exit: 0
block: [ads.example.test]
folders: [[working, 9, 776f726b0000], [home, 9, 686f6d650000], [temporary, 9, 74656d700000]]
redaction: {level: standard, patterns: ["ORDER-[0-9]+"], keys: [x-pin], paths: ["$.card"], keep: ["help@shop.test"], salt: 5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a5a}
started: 2026-04-12T10:01:00.000000Z
took: 12000
steps:
  - url: https://shop.example.test/chat
    method: POST
    request:
      headers:
        content-type: application/json
        x-client: "café"
      spelling: [spaced]
      json: |
        {
          "today": "2026-04-12",
          "messages": [
            {
              "role": "system",
              "content": "Rule 0: be kind to customer 0. Rule 1: be kind to customer 1. Rule 2: be kind to customer 4. Rule 3: be kind to customer 9. Rule 4: be kind to customer 16. Rule 5: be kind to customer 25. Rule 6: be kind to customer 36. Rule 7: be kind to customer 49. Rule 8: be kind to customer 64. Rule 9: be kind to customer 81. Rule 10: be kind to customer 100. Rule 11: be kind to customer 121."
            }
          ]
        }
    response:
      status: 200
      reason: OK
      headers:
        content-type: application/json
        x-client: "café"
      spelling: [spaced]
      json: |
        {
          "say": "Hello"
        }
      chunks: [[16, 20]]
    times: {at: 0, sent: 2, answered: 10, ended: 30}
    check: de8175b99409
  - url: https://shop.example.test/chat
    method: POST
    request:
      headers:
        content-type: application/json
        x-client: "café"
      spelling: [spaced]
      json: |
        {
          "today": "2026-04-12",
          "messages": [
            {
              "role": "system",
              "content": "Rule 0: be kind to customer 0. Rule 1: be kind to customer 1. Rule 2: be kind to customer 4. Rule 3: be kind to customer 9. Rule 4: be kind to customer 16. Rule 5: be kind to customer 25. Rule 6: be kind to customer 36. Rule 7: be kind to customer 49. Rule 8: be kind to customer 64. Rule 9: be kind to customer 81. Rule 10: be kind to customer 100. Rule 11: be kind to customer 121."
            },
            {
              "role": "user",
              "content": "Thanks"
            }
          ]
        }
    response:
      status: 200
      reason: OK
      headers:
        content-type: application/json
        x-client: "café"
      spelling: [spaced]
      json: |
        {
          "say": "Welcome"
        }
      chunks: [[18, 20]]
    times: {at: 1000, sent: 2, answered: 10, ended: 30}
    check: 339dbbc8dae9
  - url: https://shop.example.test/stream
    method: GET
    request:
      headers:
        content-type: application/json
        x-client: "café"
    response:
      status: 200
      reason: OK
      headers:
        content-type: text/event-stream
      body: |+
        data: {"stream": 1775988000000000, "of": [1, 2, 3, 5, 8], "rows_read": 0}

        data: {"stream": 1775988000000000, "of": [1, 2, 3, 5, 8], "rows_read": 1}

        data: {"stream": 1775988000000000, "of": [1, 2, 3, 5, 8], "rows_read": 2}

        data: {"stream": 1775988000000000, "of": [1, 2, 3, 5, 8], "rows_read": 3}

      chunks: [[75, 20], [75, 1], [75, 1], [75, 1]]
    times: {at: 2000, sent: 2, answered: 10, ended: 1500}
    check: d9c828ede06c
  - url: https://shop.example.test/terms
    method: GET
    request:
      headers:
        content-type: application/json
        x-client: "café"
    response:
      status: 200
      reason: OK
      headers:
        content-type: text/plain
      body: |
        Clause 1 follows clause 0.
        Clause 2 follows clause 1.
        Clause 3 follows clause 2.
        Clause 4 follows clause 3.
        Clause 5 follows clause 4.
        Clause 6 follows clause 5.
        Clause 7 follows clause 6.
        Clause 8 follows clause 7.
        Clause 9 follows clause 8.
        Clause 10 follows clause 9.
        Clause 11 follows clause 10.
        Clause 12 follows clause 11.
        Clause 13 follows clause 12.
        Clause 14 follows clause 13.
        Clause 15 follows clause 14.
        Clause 16 follows clause 15.
        Clause 17 follows clause 16.
        Clause 18 follows clause 17.
        Clause 19 follows clause 18.
        Clause 20 follows clause 19.
        Clause 21 follows clause 20.
        Clause 22 follows clause 21.
        Clause 23 follows clause 22.
        Clause 24 follows clause 23.
        Clause 25 follows clause 24.
        Clause 26 follows clause 25.
        Clause 27 follows clause 26.
        Clause 28 follows clause 27.
        Clause 29 follows clause 28.
        Clause 30 follows clause 29.
        Clause 31 follows clause 30.
        Clause 32 follows clause 31.
        Clause 33 follows clause 32.
        Clause 34 follows clause 33.
        Clause 35 follows clause 34.
        Clause 36 follows clause 35.
        Clause 37 follows clause 36.
        Clause 38 follows clause 37.
        Clause 39 follows clause 38.
        Clause 40 follows clause 39.
        Clause 41 follows clause 40.
        Clause 42 follows clause 41.
        Clause 43 follows clause 42.
        Clause 44 follows clause 43.
        Clause 45 follows clause 44.
        Clause 46 follows clause 45.
        Clause 47 follows clause 46.
        Clause 48 follows clause 47.
        Clause 49 follows clause 48.
        Clause 50 follows clause 49.
        Clause 51 follows clause 50.
        Clause 52 follows clause 51.
        Clause 53 follows clause 52.
        Clause 54 follows clause 53.
        Clause 55 follows clause 54.
        Clause 56 follows clause 55.
        Clause 57 follows clause 56.
        Clause 58 follows clause 57.
        Clause 59 follows clause 58.
        Clause 60 follows clause 59.
        Clause 61 follows clause 60.
        Clause 62 follows clause 61.
        Clause 63 follows clause 62.
        Clause 64 follows clause 63.
        Clause 65 follows clause 64.
        Clause 66 follows clause 65.
        Clause 67 follows clause 66.
        Clause 68 follows clause 67.
        Clause 69 follows clause 68.
        Clause 70 follows clause 69.
        Clause 71 follows clause 70.
        Clause 72 follows clause 71.
        Clause 73 follows clause 72.
        Clause 74 follows clause 73.
        Clause 75 follows clause 74.
        Clause 76 follows clause 75.
        Clause 77 follows clause 76.
        Clause 78 follows clause 77.
        Clause 79 follows clause 78.
        Clause 80 follows clause 79.
        Clause 81 follows clause 80.
        Clause 82 follows clause 81.
        Clause 83 follows clause 82.
        Clause 84 follows clause 83.
        Clause 85 follows clause 84.
        Clause 86 follows clause 85.
        Clause 87 follows clause 86.
        Clause 88 follows clause 87.
        Clause 89 follows clause 88.
        Clause 90 follows clause 89.
        Clause 91 follows clause 90.
        Clause 92 follows clause 91.
        Clause 93 follows clause 92.
        Clause 94 follows clause 93.
        Clause 95 follows clause 94.
        Clause 96 follows clause 95.
        Clause 97 follows clause 96.
        Clause 98 follows clause 97.
        Clause 99 follows clause 98.
        Clause 100 follows clause 99.
        Clause 101 follows clause 100.
        Clause 102 follows clause 101.
        Clause 103 follows clause 102.
        Clause 104 follows clause 103.
        Clause 105 follows clause 104.
        Clause 106 follows clause 105.
        Clause 107 follows clause 106.
        Clause 108 follows clause 107.
        Clause 109 follows clause 108.
        Clause 110 follows clause 109.
        Clause 111 follows clause 110.
        Clause 112 follows clause 111.
        Clause 113 follows clause 112.
        Clause 114 follows clause 113.
        Clause 115 follows clause 114.
        Clause 116 follows clause 115.
        Clause 117 follows clause 116.
        Clause 118 follows clause 117.
        Clause 119 follows clause 118.
        Clause 120 follows clause 119.
        Clause 121 follows clause 120.
        Clause 122 follows clause 121.
        Clause 123 follows clause 122.
        Clause 124 follows clause 123.
        Clause 125 follows clause 124.
        Clause 126 follows clause 125.
        Clause 127 follows clause 126.
        Clause 128 follows clause 127.
        Clause 129 follows clause 128.
        Clause 130 follows clause 129.
        Clause 131 follows clause 130.
        Clause 132 follows clause 131.
        Clause 133 follows clause 132.
        Clause 134 follows clause 133.
        Clause 135 follows clause 134.
        Clause 136 follows clause 135.
        Clause 137 follows clause 136.
        Clause 138 follows clause 137.
        Clause 139 follows clause 138.
        Clause 140 follows clause 139.
        Clause 141 follows clause 140.
        Clause 142 follows clause 141.
        Clause 143 follows clause 142.
        Clause 144 follows clause 143.
        Clause 145 follows clause 144.
        Clause 146 follows clause 145.
        Clause 147 follows clause 146.
        Clause 148 follows clause 147.
        Clause 149 follows clause 148.
        Clause 150 follows clause 149.
        Clause 151 follows clause 150.
        Clause 152 follows clause 151.
        Clause 153 follows clause 152.
        Clause 154 follows clause 153.
        Clause 155 follows clause 154.
        Clause 156 follows clause 155.
        Clause 157 follows clause 156.
        Clause 158 follows clause 157.
        Clause 159 follows clause 158.
        Clause 160 follows clause 159.
        Clause 161 follows clause 160.
        Clause 162 follows clause 161.
        Clause 163 follows clause 162.
        Clause 164 follows clause 163.
        Clause 165 follows clause 164.
        Clause 166 follows clause 165.
        Clause 167 follows clause 166.
        Clause 168 follows clause 167.
        Clause 169 follows clause 168.
        Clause 170 follows clause 169.
        Clause 171 follows clause 170.
        Clause 172 follows clause 171.
        Clause 173 follows clause 172.
        Clause 174 follows clause 173.
        Clause 175 follows clause 174.
        Clause 176 follows clause 175.
        Clause 177 follows clause 176.
        Clause 178 follows clause 177.
        Clause 179 follows clause 178.
        Clause 180 follows clause 179.
        Clause 181 follows clause 180.
        Clause 182 follows clause 181.
        Clause 183 follows clause 182.
        Clause 184 follows clause 183.
        Clause 185 follows clause 184.
        Clause 186 follows clause 185.
        Clause 187 follows clause 186.
        Clause 188 follows clause 187.
        Clause 189 follows clause 188.
        Clause 190 follows clause 189.
        Clause 191 follows clause 190.
        Clause 192 follows clause 191.
        Clause 193 follows clause 192.
        Clause 194 follows clause 193.
        Clause 195 follows clause 194.
        Clause 196 follows clause 195.
        Clause 197 follows clause 196.
        Clause 198 follows clause 197.
        Clause 199 follows clause 198.
        Clause 200 follows clause 199.
        Clause 201 follows clause 200.
        Clause 202 follows clause 201.
        Clause 203 follows clause 202.
        Clause 204 follows clause 203.
        Clause 205 follows clause 204.
        Clause 206 follows clause 205.
        Clause 207 follows clause 206.
        Clause 208 follows clause 207.
        Clause 209 follows clause 208.
        Clause 210 follows clause 209.
        Clause 211 follows clause 210.
        Clause 212 follows clause 211.
        Clause 213 follows clause 212.
        Clause 214 follows clause 213.
        Clause 215 follows clause 214.
        Clause 216 follows clause 215.
        Clause 217 follows clause 216.
        Clause 218 follows clause 217.
        Clause 219 follows clause 218.
        Clause 220 follows clause 219.
        Clause 221 follows clause 220.
        Clause 222 follows clause 221.
        Clause 223 follows clause 222.
        Clause 224 follows clause 223.
        Clause 225 follows clause 224.
        Clause 226 follows clause 225.
        Clause 227 follows clause 226.
        Clause 228 follows clause 227.
        Clause 229 follows clause 228.
        Clause 230 follows clause 229.
        Clause 231 follows clause 230.
        Clause 232 follows clause 231.
        Clause 233 follows clause 232.
        Clause 234 follows clause 233.
        Clause 235 follows clause 234.
        Clause 236 follows clause 235.
        Clause 237 follows clause 236.
        Clause 238 follows clause 237.
        Clause 239 follows clause 238.
        Clause 240 follows clause 239.
        Clause 241 follows clause 240.
        Clause 242 follows clause 241.
        Clause 243 follows clause 242.
        Clause 244 follows clause 243.
        Clause 245 follows clause 244.
        Clause 246 follows clause 245.
        Clause 247 follows clause 246.
        Clause 248 follows clause 247.
        Clause 249 follows clause 248.
        Clause 250 follows clause 249.
        Clause 251 follows clause 250.
        Clause 252 follows clause 251.
        Clause 253 follows clause 252.
        Clause 254 follows clause 253.
        Clause 255 follows clause 254.
        Clause 256 follows clause 255.
        Clause 257 follows clause 256.
        Clause 258 follows clause 257.
        Clause 259 follows clause 258.
        Clause 260 follows clause 259.
        Clause 261 follows clause 260.
        Clause 262 follows clause 261.
        Clause 263 follows clause 262.
        Clause 264 follows clause 263.
        Clause 265 follows clause 264.
        Clause 266 follows clause 265.
        Clause 267 follows clause 266.
        Clause 268 follows clause 267.
        Clause 269 follows clause 268.
        Clause 270 follows clause 269.
        Clause 271 follows clause 270.
        Clause 272 follows clause 271.
        Clause 273 follows clause 272.
        Clause 274 follows clause 273.
        Clause 275 follows clause 274.
        Clause 276 follows clause 275.
        Clause 277 follows clause 276.
        Clause 278 follows clause 277.
        Clause 279 follows clause 278.
        Clause 280 follows clause 279.
        Clause 281 follows clause 280.
        Clause 282 follows clause 281.
        Clause 283 follows clause 282.
        Clause 284 follows clause 283.
        Clause 285 follows clause 284.
        Clause 286 follows clause 285.
        Clause 287 follows clause 286.
        Clause 288 follows clause 287.
        Clause 289 follows clause 288.
        Clause 290 follows clause 289.
        Clause 291 follows clause 290.
        Clause 292 follows clause 291.
        Clause 293 follows clause 292.
        Clause 294 follows clause 293.
        Clause 295 follows clause 294.
        Clause 296 follows clause 295.
        Clause 297 follows clause 296.
        Clause 298 follows clause 297.
        Clause 299 follows clause 298.
        Clause 300 follows clause 299.
        Clause 301 follows clause 300.
        Clause 302 follows clause 301.
        Clause 303 follows clause 302.
        Clause 304 follows clause 303.
        Clause 305 follows clause 304.
        Clause 306 follows clause 305.
        Clause 307 follows clause 306.
        Clause 308 follows clause 307.
        Clause 309 follows clause 308.
        Clause 310 follows clause 309.
        Clause 311 follows clause 310.
        Clause 312 follows clause 311.
        Clause 313 follows clause 312.
        Clause 314 follows clause 313.
        Clause 315 follows clause 314.
        Clause 316 follows clause 315.
        Clause 317 follows clause 316.
        Clause 318 follows clause 317.
        Clause 319 follows clause 318.
      chunks: [[9671, 20]]
    times: {at: 3000, sent: 2, answered: 10, ended: 30}
    check: 254d9e7a8800
  - url: https://shop.example.test/logo
    method: GET
    request:
      http: 1.0
      headers:
        content-type: application/json
        x-client: "café"
    response:
      status: 200
      reason: OK
      headers:
        content-type: image/x-logo
      body: !!binary |
        gIGCg4SFhoeIiYqLjI2Oj5CRkpOUlZaXmJmam5ydnp8=
      chunks: [[32, 20]]
    times: {at: 4000, sent: 2, answered: 10, ended: 30}
    check: 18eac84d24e9
  - url: https://shop.example.test/packed
    method: GET
    request:
      headers:
        content-type: application/json
        x-client: "café"
    response:
      status: 200
      reason: OK
      headers:
        content-encoding: gzip
        content-type: null
      decoded: true
      body: |-
        unpacked
      chunks: [[8, 20]]
    times: {at: 5000, sent: 2, answered: 10, ended: 30}
    check: 94527845290b
  - url: https://shop.example.test/trailed
    method: GET
    request:
      http: 2
      headers:
        content-type: application/json
        x-client: "café"
    response:
      status: 200
      headers:
        content-type: application/json
        x-client: "café"
      json: |
        {}
      chunks: [[2, 20]]
      trailers:
        x-checked: yes
    times: {at: 6000, sent: 2, answered: 10, ended: 30}
    check: 04fd3c5304ed
  - url: https://shop.example.test/order
    method: POST
    request:
      headers:
        content-type: application/json
        x-client: "café"
      redacted: true
      spelling: [spaced]
      json: |
        {
          "order": "[redacted:pattern:83750dd42c258fe9]"
        }
    response:
      status: 200
      reason: OK
      headers:
        content-type: application/json
        x-client: "café"
      redacted: true
      spelling: [spaced]
      json: |
        {
          "mail": "[redacted:email:8529a7738aea98a5]"
        }
      chunks: [[45, 20]]
    times: {at: 7000, sent: 2, answered: 10, ended: 30}
    redactions:
      - [pattern, "request $.order"]
      - [email, "response $.mail"]
    check: f8bc592b4a29
  - url: https://shop.example.test/me
    method: GET
    request:
      headers:
        authorization: Bearer [redacted:credential]
    response:
      status: 200
      reason: OK
      headers:
        content-type: application/json
        x-client: "café"
      json: |
        {}
      chunks: [[2, 20]]
    ambiguous: true
    times: {at: 8000, sent: 2, answered: 10, ended: 30}
    redactions:
      - [credential, "request header authorization"]
    check: 1d076283c05a
  - url: https://shop.example.test/me
    method: GET
    request:
      headers:
        authorization: Bearer [redacted:credential]
    response:
      status: 200
      reason: OK
      headers:
        content-type: application/json
        x-client: "café"
      json: |
        {}
      chunks: [[2, 20]]
    ambiguous: true
    times: {at: 9000, sent: 2, answered: 10, ended: 30}
    redactions:
      - [credential, "request header authorization"]
    check: 1d076283c05a
  - url: https://shop.example.test/socket
    method: GET
    request:
      headers:
        connection: Upgrade
        upgrade: websocket
        content-type: null
    response:
      status: 101
      reason: Switching Protocols
      headers:
        connection: Upgrade
        upgrade: websocket
        content-type: null
    messages:
      - from: server
        at: 20
        body: |-
          welcome
      - from: client
        frame: binary
        at: 21
        body: !!binary |
          /wA=
      - from: server
        frame: binary
        at: 22
        body: !!binary |
          AP8=
      - from: client
        at: 23
        body: |-
          bye
      - from: server
        frame: close
        at: 24
        body: |-
          4001 so long
    times: {at: 10000, sent: 2, answered: 10, ended: 30}
    check: b7e4cc5bf8ac
notes:
  - |-
    {"kind":"env","at":11000,"variables":{"SHOP":"north"}}
  - |-
    {"kind":"clock","at":11001,"started":"2026-04-12T10:00:00Z","pinned":true}
  - |-
    {"kind":"reads","at":11002,"part":1,"process":1,"program":"python agent.py","hint":1,"queues":[{"source":"clock","site":"agent.py:<module>","values":[1775988000000000]},{"source":"random","site":"agent.py:<module>","values":[17]},{"source":"uuid","site":"agent.py:<module>","values":["00000000-0000-4000-8000-000000000017"]},{"source":"uuid","site":"agent.py:other","values":["00000000-0000-4000-8000-000000000018"],"hints":[7]}]}
  - |-
    {"kind":"reads","at":11003,"part":2,"process":2,"program":"node tool.js","hint":2,"queues":[{"source":"fraction","site":"tool.js:roll","values":[0.25]}]}
  - |-
    {"kind":"tunnel","at":11004,"host":"packages.example.test:443","why":"pass"}
  - |-
    {"kind":"tunnel","at":11005,"host":"db.example.test:5432","why":"not HTTP"}
  - |-
    {"kind":"mark","at":11006,"data":{"phase":"done"}}
  - |-
    {"kind":"of-a-later-release","at":11007,"carried":"over"}
