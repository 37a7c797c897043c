# shellcheck shell=sh
# A real trainer and four agents on fake roots, against a real slurmctld.
# shellcheck disable=SC1091
. /slurm-setup
printf '%s\n' SlurmdTimeout=0 'NodeName=g[1-4] NodeAddr=127.0.0.[11-14]' \
    'PartitionName=gpu Nodes=g[1-4]' 'PartitionName=again Nodes=g[1-4]' >>/etc/slurm/slurm.conf
slurmctld -D >/tmp/slurmctld.log 2>&1 &
await 'scontrol update nodename=g1 state=drain reason=maintenance' || cat /tmp/slurmctld.log

picket init /tmp/trainer --listen 127.0.0.1:7447 >/dev/null
picket serve /tmp/trainer --drain slurm --drain-cap 2 &
for node in g1 g2 g3 g4; do
    mkdir -p /tmp/$node/dev
    echo '3,1,1,-;NVRM: Xid (PCI:0000:3b:00): 79, GPU has fallen off the bus.' >/tmp/$node/dev/kmsg
    picket-agent run --config /tmp/trainer/agent.conf --name $node --root /tmp/$node \
        --state /run/$node --token "$(picket token /tmp/trainer $node)" 2>/dev/null &
    await "picket alerts /tmp/trainer | grep -E '$node.*(drained|left|held)'"
done
echo "NODES: $(sinfo --noheader --Node --partition=gpu --format='%N|%T|%E' | tr '\n' ';')"
