# A controller and one node. Sourced by sandbox.sh.
mkdir controller node
mungekey --create --keyfile munge.key
munged --foreground --key-file "$PWD/munge.key" --socket "$PWD/munge.sock" \
    --pid-file "$PWD/munge.pid" --seed-file "$PWD/munge.seed" >munge.log 2>&1 &

# The node claims more than the machine may have, so that several workers fit.
export SLURM_CONF=$PWD/slurm.conf
cat >"$SLURM_CONF" <<END
ClusterName=distnet
SlurmUser=root
SlurmctldHost=$(hostname -s)(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=$PWD/munge.sock
StateSaveLocation=$PWD/controller
SlurmctldPidFile=$PWD/controller.pid
SlurmdSpoolDir=$PWD/node
SlurmdPidFile=$PWD/node.pid
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
KillWait=2
NodeName=$(hostname -s) NodeAddr=127.0.0.1 CPUs=8 RealMemory=32000
PartitionName=main Nodes=ALL Default=YES MaxTime=8:00:00 State=UP
END
retry test -S munge.sock
slurmctld -D >controller.log 2>&1 &
slurmd -D >node.log 2>&1 &
retry sh -c 'timeout 5 sinfo --noheader --format=%t | grep -qx idle'
