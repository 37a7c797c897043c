"""What else can look like a critical fault, on a fake node: a boot, a rename, a job, an
administrator. tests/unit/test_kernel_messages.c has the same for the kernel's log."""
import os
import re
import shutil

import pytest

from hardware import CARD, EDAC, ETH, IB, MOUNTS, SLURM, fit
from programs import read_or_empty, run, wait_for

ADAPTERS = "sys/class/infiniband"
UP = {"state": "4: ACTIVE", "rate": "200 Gb/sec (4X HDR)"}


def boot(node, boot_id, uptime):
    node.write("sys/kernel/random/boot_id", f"{boot_id}\n")
    node.write("uptime", f"{uptime}.25 8.00\n")


def saved(agent):
    return read_or_empty(agent.state / "findings")


def fit_adapter(node, name, address, **files):
    with node.between_ticks():
        node.put(f"{ADAPTERS}/{name}/ports/1", {**UP, **files})
        node.put(f"sys/bus/pci/devices/{address}", {"class": "0x020700", "driver/name": "mlx5"})
        os.symlink(f"../../../bus/pci/devices/{address}", node.root / ADAPTERS / name / "device")


def test_a_boot_waits_for_its_devices_and_says_so(node, watch):
    boot(fit(node, "infiniband", "filesystems"), "first", 9000)
    watch().stop()
    boot(node, "second", 10)
    node.put(IB, {"state": "1: DOWN"})
    node.write("self/mountinfo", MOUNTS.replace(" rw", " ro"))
    agent = watch()
    agent.wait_for(threshold=lambda threshold: threshold is not None)
    wait_for(lambda: re.search("s more for (mlx5_0:1, /|/, mlx5_0:1)", agent.order("check").stdout))
    agent.stays()
    assert agent.status()["state"] == "warming"
    fit(node, "infiniband", "filesystems")
    agent.wait_for(state="ok", waiting_for=None)
    node.put(IB, {"state": "1: DOWN"})  # it has been up in this boot, so this is a fault at once
    agent.finding("link_down", severity="critical")


@pytest.mark.parametrize("uptime", [299, 9000])
def test_a_device_that_never_comes_is_critical_after_the_grace(node, watch, uptime):
    boot(fit(node, "infiniband"), "first", 9000)
    watch().stop()
    boot(node, "second", uptime)
    shutil.rmtree(node.root / ADAPTERS)
    agent = watch()
    assert "gone" in agent.finding("link_down", severity="critical")["message"]
    agent.stays(("link_down", "mlx5_0:1"))


def test_a_port_goes_by_its_card_and_not_by_its_name(node, watch):
    fit_adapter(node, "mlx5_0", "0000:3b:00.0")
    fit_adapter(node, "mlx5_1", "0000:5e:00.0", rate="100 Gb/sec (4X EDR)")
    agent = watch()
    with node.between_ticks():
        os.rename(node.root / ADAPTERS / "mlx5_0", node.root / ADAPTERS / "ibp59s0")
    wait_for(lambda: "ibp59s0" in saved(agent))
    agent.stays()
    with node.between_ticks():  # the first card dies, and the second takes its name
        shutil.rmtree(node.root / ADAPTERS / "ibp59s0")
        shutil.rmtree(node.root / "sys/bus/pci/devices/0000:3b:00.0")
        os.rename(node.root / ADAPTERS / "mlx5_1", node.root / ADAPTERS / "ibp59s0")
    assert "0000:3b:00.0" in agent.finding("link_down", severity="critical")["message"]
    agent.stays(("link_down", "mlx5_1:1"))


def test_an_unloaded_driver_only_warns_and_so_does_a_roce_port(node, watch):
    fit_adapter(fit(node, "links"), "mlx5_0", "0000:3b:00.0")
    fit_adapter(node, "mlx5_1", "0000:5e:00.0", link_layer="Ethernet")
    agent = watch()
    with node.between_ticks():
        shutil.rmtree(node.root / ADAPTERS / "mlx5_0")
        shutil.rmtree(node.root / "sys/bus/pci/devices/0000:3b:00.0/driver")
        node.put(f"{ADAPTERS}/mlx5_1/ports/1", {"state": "1: DOWN"})
        node.put(ETH, {"operstate": "down"})
    agent.wait_for_faults(("link_down", "mlx5_0:1"), ("link_down", "eth0"))
    with node.between_ticks():  # as when a bond takes it in
        shutil.rmtree(node.root / ADAPTERS / "mlx5_1")
    agent.stays(("link_down", "mlx5_0:1"), ("link_down", "eth0"))
    agent.order("check", "--confirmed")
    fit_adapter(node, "mlx5_0", "0000:3b:00.0", state="2: INIT")
    agent.wait_for_faults(("link_down", "eth0"))


def test_a_mount_goes_by_its_file_system(node, watch):
    node.write("1/mountinfo", "1 1 0:2 / / rw - rootfs rootfs rw\n")
    agent = watch()
    node.write("1/mountinfo", "20 1 7:0 / / ro - ext4 /dev/loop0 ro\n")  # the switch of root
    agent.stays()
    node.write("1/mountinfo", MOUNTS)
    agent.stays()
    with node.between_ticks():  # with hidepid it sees only its own mounts, which its unit protects
        node.write("self/mountinfo", MOUNTS.replace("rw,relatime", "ro"))
        os.unlink(node.root / "proc/1/mountinfo")
    agent.stays()


def test_who_turned_a_file_system_read_only_decides_the_severity(node, watch):
    mounts = ("21 20 7:3 / /image {} - ext4 /dev/loop3 {}\n"
              "22 20 8:3 / /opt {} - ext4 /dev/sda3 {}\n"
              "23 20 253:0 / /local {} - ext4 /dev/mapper/vg-local {}\n")
    node.write("self/mountinfo", mounts.format(*["rw"] * 6))
    (node.root / "sys/dev/block").mkdir(parents=True)
    os.symlink("../../devices/virtual/block/dm-0", node.root / "sys/dev/block/253:0")
    agent = watch()
    node.say("EXT4-fs (dm-0): Remounting filesystem read-only")
    agent.finding("filesystem_read_only")
    node.write("self/mountinfo", mounts.format("rw", "ro", "ro", "ro", "rw", "ro"))
    agent.finding("filesystem_read_only", device="/image", severity="warning", blame="job")
    agent.finding("filesystem_read_only", device="/opt", severity="warning", blame="node")
    agent.stays(*(("filesystem_read_only", device) for device in ("/image", "/opt", "dm-0")))


def test_what_a_job_fills_is_its_own_doing(node, watch):
    if run("unshare", "-rm", "true", status=None).returncode:
        pytest.skip("this machine allows no mount namespace")
    fit(node, "jobs")
    for folder in "dev/shm", "tmp":
        (node.root / folder).mkdir(parents=True)
    node.write("self/mountinfo", "30 1 0:50 / /dev/shm rw - tmpfs none rw\n"
                                 "31 1 0:51 / /tmp rw - tmpfs none rw\n")
    fill = ('for top in dev/shm tmp; do mount -t tmpfs -o size=64k none "$0/$top" && '
            'head -c 65536 /dev/zero >"$0/$top/filler"; done && exec "$@"')
    wrapper = "unshare", "-rm", "sh", "-c", fill, node.root
    agent = watch(wrapper=wrapper)
    agent.wait_for_faults(("filesystem_full", "/dev/shm"), ("filesystem_full", "/tmp"))
    agent.order("check")
    agent.stop()
    shutil.rmtree(node.root / SLURM / "job_7")
    agent = watch(wrapper=wrapper)
    agent.finding("filesystem_full", device="/tmp", severity="critical", blame="node")
    agent.finding("filesystem_full", device="/dev/shm", severity="warning", blame="node")


def test_memory_errors_that_lay_there_at_the_boot_only_warn(node, watch):
    fit(node, "edac").put(EDAC, {"ue_count": 1})
    node.say("EDAC MC0: 1 UE multi-bit ECC on DIMM_A1 (node:0 page:0x1 offset:0x0 grain:1)")
    agent = watch()
    assert "as it booted" in agent.finding("machine_check", severity="warning")["message"]
    agent.stays(("machine_check", None))
    node.put(EDAC, {"ue_count": 2})
    agent.finding("memory_uncorrectable", severity="critical")


def test_clear_checks_again_and_only_accept_takes_a_fault_as_normal(node, watch):
    fit(node, "infiniband", "pcie", "edac")
    agent = watch()
    degraded = "md0 : active raid1 sda1[0]\n      9 blocks [2/1] [U_]\n"
    with node.between_ticks():
        node.put(IB, {"state": "1: DOWN"})
        node.put(CARD, {"current_link_width": 8})
        node.put(EDAC, {"ue_count": 1})
        node.write("mdstat", degraded)
    lasting = ("link_down", "mlx5_0:1"), ("link_narrow", "0000:3b:00.0"), ("raid_degraded", "md0")
    agent.wait_for_faults(*lasting, ("memory_uncorrectable", "mc0"))
    first = agent.finding("link_down")["id"]
    agent.order("clear", "--all")
    wait_for(lambda: agent.finding("link_down")["id"] != first)
    agent.stays(*lasting)
    agent.order("clear", "--accept", "--all")
    agent.stop()
    agent = watch()
    agent.stays()
    accepted = re.compile(r"^mark\traid_degraded\t\d+\tmd0\t[12]$", re.MULTILINE)
    assert accepted.search(saved(agent))
    node.write("mdstat", degraded.replace("[2/1]", "[2/2]"))
    wait_for(lambda: not accepted.search(saved(agent)))
    node.write("mdstat", degraded)  # it has been whole since, so this is a new fault
    agent.wait_for_faults(("raid_degraded", "md0"))
