# shellcheck shell=sh
# Real cgroups, with their controllers and then without. The agent has given up root, and hidepid
# keeps the other processes from it.
cd /sys/fs/cgroup || exit
job=system.slice/slurmstepd.scope/job_1
service=system.slice/backup.service
mkdir -p init.scope $job $service
echo $$ >init.scope/cgroup.procs
for group in . system.slice; do echo '+io +memory' >"$group/cgroup.subtree_control"; done
mount -o remount,hidepid=2 /proc

inside() {
    sh -c 'echo $$ >"$0/cgroup.procs"; eval "$1"' "$@"
}

# Prints a sample from a cgroup's work, which is in processes that soon end.
measure() {
    inside "$2" 'until [ -e /tmp/stop ]; do
        dd if=/dev/vda of=/dev/vda bs=1M count=4 iflag=direct oflag=direct 2>/dev/null
        dd if=/dev/zero of=/dev/null bs=1M count=30 2>/dev/null
    done' &
    column=$(head -n 1 /tmp/history.csv | tr , '\n' | grep -n overhead_cpu | cut -d : -f 1)
    from=$(wc -l </tmp/history.csv)
    # After three new readings, one lies wholly within the work.
    until [ "$(tail -n "+$from" /tmp/history.csv | cut -d , -f "$column" | uniq | wc -l)" -gt 4 ]; do
        sleep 4
    done
    echo "$1: $(tail -n 2 /tmp/history.csv | head -n 1)"
    : >/tmp/stop
    wait $!
    rm /tmp/stop
}

inside $service 'dd if=/dev/zero bs=40M count=1 | sleep 999' &
inside $job 'dd if=/dev/zero bs=100M count=1 | sleep 999' &
picket-agent run --interval 250ms --record /tmp/history.csv &
await 'grep timestamp /tmp/history.csv'
echo "NAMES: $(head -n 1 /tmp/history.csv)"
measure COUNTERS_JOB $job
measure COUNTERS_SERVICE $service

echo '-io -memory' >system.slice/cgroup.subtree_control
echo '-io -memory' >cgroup.subtree_control
echo $$ >cgroup.procs
for pid in $(xargs <init.scope/cgroup.procs); do echo "$pid" >cgroup.procs || true; done
rmdir init.scope
measure PROCESSES_JOB $job
measure PROCESSES_SERVICE $service
