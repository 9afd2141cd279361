# One server, on this machine's port 7470. Run ./make-secrets first.
services:
  heapfleet:
    build: { context: ../.., dockerfile: deploy/docker/Dockerfile, target: server }
    command:
      - serve
      - --data=/var/lib/heapfleet
      - --listen=0.0.0.0:7470
      - --push-token-file=/run/secrets/push
      - --read-token-file=/run/secrets/read
      - --admin-token-file=/run/secrets/admin
    ports: ["127.0.0.1:7470:7470"]
    volumes: ["data:/var/lib/heapfleet"]
    secrets: [push, read, admin]
    restart: unless-stopped
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

volumes:
  data:

secrets:
  push: { file: secrets/push }
  read: { file: secrets/read }
  admin: { file: secrets/admin }
