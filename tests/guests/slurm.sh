# shellcheck shell=sh
# A one-node Slurm with real cgroups.
# shellcheck disable=SC1091
. /slurm-setup

checked_twice() {
    for _ in 1 2; do
        rm -f /tmp/checked
        await 'test -e /tmp/checked'
    done
    sinfo --noheader --format='%T %E'
}

picket-agent run --silence anomaly --json-lines /tmp/events &
slurmctld -D >/tmp/slurmctld.log 2>&1 &
/opt/bin/slurmd -D -N n1 -d /opt/bin/slurmstepd >/tmp/slurmd.log 2>&1 &
await 'sinfo --noheader --format=%T | grep -x idle' || cat /tmp/slurm*.log

# A job goes over its memory limit.
timeout 100 srun --mem=40M /tools/sh -c 'sleep 3; /usr/bin/tail /dev/zero' || cat /tmp/slurmd.log
await 'grep oom_kill /tmp/events'
echo "OOM: $(grep -m 1 oom_kill /tmp/events)"
echo "AFTER_OOM: $(checked_twice)"

# A user's message is no Xid, and the clock steps.
echo 'NVRM: Xid (PCI:0000:3b:00): 79, GPU has fallen off the bus.' >/dev/kmsg
date -s "@$(($(date +%s) - 86400))" >/dev/null
sleep 3
date -s "@$(($(date +%s) + 86400))" >/dev/null
sleep 3
echo "AFTER_STEPS: $(picket-agent status --json)"

mkdir /scratch
mount -t tmpfs -o size=1m,mode=755 scratch /scratch
cat /dev/zero >/scratch/all 2>/dev/null || true
await 'sinfo --noheader --format=%T | grep drain'
echo "DRAINED: $(checked_twice)"
scontrol update nodename=n1 state=drain reason=maintenance
echo "KEPT: $(checked_twice)"
