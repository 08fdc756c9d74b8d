# The Go example, with wiretape in a container beside it. README.md has the commands.
services:
  wiretape:
    build: ..
    command: serve
    # As you, so that the runs can be written to your folder. The image's /ca is then out of reach.
    user: ${OWNER:?set it to your user and group ids, as in 1000:1000}
    environment:
      WIRETAPE_TOKEN: ${WIRETAPE_TOKEN:?set it to a random word}
      WIRETAPE_STORE: /project/recordings
      WIRETAPE_HOME: /tmp/ca
    volumes:
      - ./go-test:/project

  # Each tap has a port of its own, which this service reaches over the project's network. None is published.
  tests:
    image: golang:1.24
    command: go test -count=1
    working_dir: /project
    environment:
      CONTROL_URL: http://wiretape:8080
      WIRETAPE_TOKEN:
      RECORD:
      OPENAI_API_KEY:
      OPENAI_BASE_URL:
    volumes:
      - ./go-test:/project:ro
    depends_on:
      wiretape:
        condition: service_healthy
