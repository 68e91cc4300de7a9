# An always-on member. docs/running.md has the steps.
services:
  ck-node:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    image: ck-node:0.1.0
    restart: unless-stopped
    environment:
      CK_NAME: always-on
      CK_PERSON: always-on
      CK_JOIN_FILE: /run/secrets/invite
      CK_ADVERTISE: ${CK_ADVERTISE:?set it to the host:port at which laptops reach this machine}
    ports:
      - "7477:7477"
    secrets:
      - invite
    volumes:
      - data:/data
    read_only: true
    tmpfs:
      - /tmp
    cap_drop:
      - ALL
    security_opt:
      - no-new-privileges:true

secrets:
  invite:
    file: ./invite.txt

volumes:
  data:
