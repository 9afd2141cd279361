# Three NATS nodes, and four servers on this machine's ports 7471 to 7474. The servers are two pairs of replicas:
# lists of partitions that overlap in part would be counted twice in a sum over their /metrics.
# Run ./make-secrets first.
x-hardened: &hardened
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-nats: &nats
  <<: *hardened
  image: nats:2.10
  entrypoint:
    - /nats-server
    - --config=/run/secrets/nats.conf
    - --addr=0.0.0.0
    - --jetstream
    - --store_dir=/data
    - --cluster_name=heapfleet
    - --cluster=nats://0.0.0.0:6222
    - --routes=nats://nats1:6222,nats://nats2:6222,nats://nats3:6222
  networks: [log]
  secrets: [nats.conf]

x-server: &server
  <<: *hardened
  build: { context: ../.., dockerfile: deploy/docker/Dockerfile, target: server }
  entrypoint:
    - heapfleet
    - serve
    - --data=/var/lib/heapfleet
    - --listen=0.0.0.0:7470
    - --push-token-file=/run/secrets/push
    - --read-token-file=/run/secrets/read
    - --admin-token-file=/run/secrets/admin
    - --nats=nats://nats1:4222,nats://nats2:4222,nats://nats3:4222
    - --nats-token-file=/run/secrets/nats
  networks: [default, log]
  secrets: [push, read, admin, nats]
  depends_on: [nats1, nats2, nats3]

services:
  nats1:
    <<: *nats
    command: [--name=nats1]
    volumes: ["nats1:/data"]
  nats2:
    <<: *nats
    command: [--name=nats2]
    volumes: ["nats2:/data"]
  nats3:
    <<: *nats
    command: [--name=nats3]
    volumes: ["nats3:/data"]

  server1:
    <<: *server
    command: [--partitions=0-31]
    ports: ["127.0.0.1:7471:7470"]
    volumes: ["server1:/var/lib/heapfleet"]
  server2:
    <<: *server
    command: [--partitions=32-63]
    ports: ["127.0.0.1:7472:7470"]
    volumes: ["server2:/var/lib/heapfleet"]
  server3:
    <<: *server
    command: [--partitions=0-31]
    ports: ["127.0.0.1:7473:7470"]
    volumes: ["server3:/var/lib/heapfleet"]
  server4:
    <<: *server
    command: [--partitions=32-63]
    ports: ["127.0.0.1:7474:7470"]
    volumes: ["server4:/var/lib/heapfleet"]

networks:
  log: { internal: true }

volumes:
  nats1:
  nats2:
  nats3:
  server1:
  server2:
  server3:
  server4:

secrets:
  push: { file: secrets/push }
  read: { file: secrets/read }
  admin: { file: secrets/admin }
  nats: { file: secrets/nats }
  nats.conf: { file: secrets/nats.conf }
