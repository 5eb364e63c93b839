#!/usr/bin/env bash
# Starts a Slurm cluster of one node on loopback, as root, with all its files in the given folder.
# Then: export SLURM_CONF=FOLDER/slurm.conf. Give "stop" after the folder to shut it down.
set -euo pipefail
mkdir -p "$1"
folder=$(cd "$1" && pwd)
export SLURM_CONF=$folder/slurm.conf

for file in "$folder"/{slurmd,slurmctld,munged}.pid; do
  # A daemon removes its file as it stops, so the file is read once.
  { pid=$(cat "$file" 2>/dev/null) && kill "$pid" && timeout 20 tail --pid="$pid" -s 0.1 -f /dev/null; } || true
  rm -f "$file"
done
[ "${2:-}" != stop ] || exit 0

chmod 755 "$folder"
rm -rf "$folder/state" "$folder/spool"
mkdir "$folder/state" "$folder/spool"
(umask 077 && head -c 1024 /dev/urandom >"$folder/munge.key")
munged --force --key-file="$folder/munge.key" --socket="$folder/munge.socket" --pid-file="$folder/munged.pid" \
  --log-file="$folder/munged.log" --seed-file="$folder/munged.seed"

cat >"$SLURM_CONF" <<CONF
ClusterName=isogloss
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket=$folder/munge.socket
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
SlurmctldLogFile=$folder/slurmctld.log
SlurmdLogFile=$folder/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
SlurmdParameters=config_overrides
ReturnToService=2
KillWait=2
NodeName=localhost NodeAddr=127.0.0.1 CPUs=8 RealMemory=16000
PartitionName=all Nodes=localhost Default=YES
PartitionName=hidden Nodes=localhost Hidden=YES
MaxArraySize=21
CONF
slurmctld
slurmd -N localhost
for _ in {1..60}; do
  [ "$(sinfo --noheader --format=%T 2>/dev/null)" != idle ] || exit 0
  sleep 0.5
done
tail "$folder"/slurm*.log >&2
exit 1
