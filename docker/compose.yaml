# Label Studio, Winnow, a worker and Redis. docs/deploying.md says how to make the .env file with the secrets.
x-winnow: &winnow
  build:
    context: ..
    dockerfile: docker/Dockerfile
  restart: unless-stopped
  networks: [default, private]
  volumes:
    - winnow:/data
  depends_on: [label-studio, redis]
  environment:
    LABEL_STUDIO_URL: http://label-studio:8080
    LABEL_STUDIO_PUBLIC_URL: ${LABEL_STUDIO_PUBLIC_URL:-http://localhost:8080}
    LABEL_STUDIO_API_KEY: ${LABEL_STUDIO_API_KEY:?set it in .env}
    BASIC_AUTH_USER: winnow
    BASIC_AUTH_PASS: ${BASIC_AUTH_PASS:?set it in .env}
    REDIS_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379/0
    WINNOW_STATE_DIR: /data/state
    WINNOW_TEXT_HOSTS: ${WINNOW_TEXT_HOSTS:-}

services:
  label-studio:
    image: heartexlabs/label-studio:1.23.2
    # Behind a proxy with TLS, it refuses every sign-in unless it trusts the public address, cut before any path.
    command:
      - sh
      - -c
      - >-
        CSRF_TRUSTED_ORIGINS=$$(echo "$$LABEL_STUDIO_HOST" | cut -d/ -f1-3)
        exec label-studio start --no-browser --enable-legacy-api-token --internal-host 0.0.0.0 --port 8080
    restart: unless-stopped
    ports:
      - 127.0.0.1:8080:8080
    volumes:
      - label-studio:/label-studio/data
    environment:
      LABEL_STUDIO_BASE_DATA_DIR: /label-studio/data
      LABEL_STUDIO_HOST: ${LABEL_STUDIO_PUBLIC_URL:-}
      LABEL_STUDIO_USERNAME: ${LABEL_STUDIO_EMAIL:?set it in .env}
      LABEL_STUDIO_PASSWORD: ${LABEL_STUDIO_PASSWORD:?set it in .env}
      LABEL_STUDIO_USER_TOKEN: ${LABEL_STUDIO_API_KEY:?set it in .env}
      LABEL_STUDIO_DISABLE_SIGNUP_WITHOUT_LINK: "true"
      # Without these two, it refuses a backend and a webhook on a private address.
      ML_BLOCK_LOCAL_IP: "false"
      SSRF_PROTECTION_ENABLED: "false"

  winnow:
    <<: *winnow
    command: [winnow, serve, --host, 0.0.0.0, --port, "9090"]
    ports:
      - 127.0.0.1:9090:9090

  worker:
    <<: *winnow
    command: [winnow, worker]
    healthcheck:
      test: [CMD, python, /src/healthcheck.py]

  redis:
    image: redis:7-alpine
    command: [redis-server, --bind, 0.0.0.0, --port, "6379", --save, "", --requirepass, "${REDIS_PASSWORD:?set it in .env}"]
    restart: unless-stopped
    networks: [private]

networks:
  private:
    internal: true

volumes:
  label-studio:
  winnow:
