# A few large jobs. A worker's threads share one copy of the network and the cohort.
kind: slurm
workers: 4
cores: 8
memory: 64GB
walltime: 4:00:00
# sbatch: {qos: long, constraint: avx2}
