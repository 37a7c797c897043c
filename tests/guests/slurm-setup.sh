# shellcheck shell=sh
# All that Slurm needs before its daemons start, on the host's /usr.
mkdir -p /usr /etc/slurm /tmp/state /tmp/spool /sys/fs/cgroup/system.slice
mount -t 9p -o trans=virtio,ro,cache=loose usr /usr
for link in bin sbin lib lib64; do ln -s "usr/$link" "/$link"; done
ip addr add 127.0.0.2/8 dev lo
echo 'root:x:0:0::/:/bin/sh' >/etc/passwd
echo 'root:x:0:' >/etc/group
echo '127.0.0.1 localhost n1' >/etc/hosts
for group in . system.slice; do
    echo '+cpu +cpuset +memory +pids' >"/sys/fs/cgroup/$group/cgroup.subtree_control"
done
cat >/etc/slurm/slurm.conf <<END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=/tmp/munge.sock
StateSaveLocation=/tmp/state
SlurmdSpoolDir=/tmp/spool
SlurmctldPidFile=/tmp/slurmctld.pid
SlurmdPidFile=/tmp/slurmd.pid
ProctrackType=proctrack/cgroup
TaskPlugin=task/cgroup
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
FirstJobId=4711
MessageTimeout=60
HealthCheckProgram=/opt/bin/health-check
HealthCheckInterval=3
NodeName=n1 NodeAddr=127.0.0.1 CPUs=2 RealMemory=800
PartitionName=all Nodes=n1 Default=YES
END
printf '%s\n' CgroupPlugin=cgroup/v2 IgnoreSystemd=yes ConstrainRAMSpace=yes >/etc/slurm/cgroup.conf
printf '%s\n' '#!/bin/sh' 'PATH=/opt/bin picket-health-check' ': >/tmp/checked' \
    >/opt/bin/health-check
chmod +x /opt/bin/health-check
head -c 128 /dev/urandom >/tmp/key
chmod 600 /tmp/key

munged -F -f --key-file=/tmp/key --socket=/tmp/munge.sock --pid-file=/tmp/munge.pid \
    --seed-file=/tmp/seed &
await 'test -S /tmp/munge.sock'
