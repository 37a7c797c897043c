"""RAID arrays, NFS servers and Lustre's targets, in fake files that follow the kernel's source."""
from hardware import LUSTRE, fit
from programs import sample

MDSTAT = """Personalities : [raid0] [raid1] [raid6]
md0 : active raid0 nvme1n1[1] nvme0n1[0]
      2093056 blocks super 1.2 512k chunks

md1 : {state} raid6 sdd1[3]{mark} sdc1[2] sdb1[1] sda1[0]
      2093056 blocks super 1.2 level 6, 512k chunk, algorithm 2 [4/{working}] [UUUU]
      [==>..................]  check = 12.5% (131072/1046528) finish=0.1min speed=131072K/sec
      bitmap: 0/1 pages [0KB], 65536KB chunk

md127 : inactive sde[0](S)
      1105 blocks super external:imsm

unused devices: <none>
"""


def test_an_array_that_lost_a_disk_before_the_agent_started(node, watch):
    node.write("mdstat", MDSTAT.format(state="active", mark="(F)", working=3))
    agent = watch()
    found = agent.finding("raid_degraded", device="md1", severity="warning", blame="node")
    assert "3 of its 4 disks; it threw out sdd1" in found["message"]
    node.say("md/raid:md1: Disk failure on sdd1, disabling device.")
    agent.stays(("raid_degraded", "md1"))
    node.write("mdstat", MDSTAT.format(state="broken", mark="(F)", working=1))
    agent.finding("raid_degraded", severity="critical")
    node.write("mdstat", MDSTAT.format(state="active", mark="", working=4))
    agent.wait_for_faults()


def show_nfs(node, sent, received, options="sessions,lease_time=90,lease_expired=0"):
    with node.between_ticks():
        node.put("proc/net/rpc", {"nfs": f"rpc {sent} 0 {sent}"})
        node.write("self/mountstats",
                   "device /dev/sda1 mounted on / with fstype ext4\n"
                   "device idle:/a mounted on /a with fstype nfs statvers=1.1\n"
                   "\txprt:\tudp 700 1 90 85 0 90 0 2 0 0\n"
                   "device filer:/home mounted on /home with fstype nfs4 statvers=1.1\n"
                   f"\tnfsv4:\tbm0=0xfdffbfff,acl=0x3,{options}\n"
                   f"\txprt:\ttcp 800 0 1 0 3 {sent} {received} 0 50 0 2 0 0\n")


def test_an_nfs_server_that_takes_calls_and_answers_none(node, watch):
    show_nfs(node, 50, 49, "lease_time=90,lease_expired=500")  # an idle client of NFSv4.0
    agent = watch()
    agent.wait_ticks(100)
    agent.stays()
    show_nfs(node, 52, 49)
    agent.finding("server_lost", device="filer", severity="warning", blame="unknown")
    agent.stays(("server_lost", "filer"))
    show_nfs(node, 52, 51)
    agent.wait_for_faults()


def test_an_nfs_server_that_hung_before_the_agent_started(node, watch):
    show_nfs(node, 52, 49, "sessions,pnfs=not configured,lease_time=90,lease_expired=500")
    assert "500 s" in watch().finding("server_lost", device="filer")["message"]


def show_imports(node, *states):
    node.put("proc/fs/lustre/osc", {
        f"work-OST000{i}-osc-ffff9d4a/ost_server_uuid": f"work-OST000{i}_UUID\t{state}"
        for i, state in enumerate(states)})


def test_lustres_lost_targets_are_one_finding(node, watch):
    show_imports(node, "FULL", "IDLE", "DISCONN\tDEACTIVATED")
    agent = watch()
    agent.stays()
    show_imports(node, "DISCONN", "CONNECTING")
    assert "2 of its targets" in agent.finding("server_lost", device="work")["message"]
    node.say("Lustre: work-OST0000-osc-ffff9d4a: Connection to work-OST0000 (at 1@tcp) was lost; ")
    agent.stays(("server_lost", "work"))
    show_imports(node, "FULL", "FULL")
    agent.wait_for_faults()


def test_lustres_rows_that_only_time_another_are_no_operations(node):
    fit(node, "lustre").put(LUSTRE, {"stats": "\n".join([
        "snapshot_time 1.5 secs.nsecs", "read_bytes 900 samples [bytes] 1 9 4000",
        "read 900 samples [usecs] 1 9 4000", "open 5 samples [usecs] 1 9 20",
        "opencount 5 samples [reqs] 1 3 9", "openclosetime 4 samples [usecs] 1 9 20"])})
    assert sample(node.root)['lustre_operations_total{client="work-ffff9d4a"}'] == 5


def test_a_drive_with_removable_media_raises_nothing(node, watch):
    node.put("sys/block", {"sdb/removable": 1, "sdc/removable": 0})
    node.say("I/O error, dev sdb, sector 0 op 0x0:(READ)", "I/O error, dev sdc, sector 0")
    watch().stays(("io_error", "sdc"))
