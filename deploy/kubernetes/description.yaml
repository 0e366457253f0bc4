# For `distnet ... --cluster`: a cluster that lasts as long as the command.
kind: kubernetes
image: distnet:0.3.0
workers: 8
cores: 2
memory: 8GB
secrets: [distnet-storage]
