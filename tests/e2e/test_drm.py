"""Fake GPUs of AMD's and Intel's, in /sys/class/drm."""
import shutil

from programs import sample


def card(node, number, driver, address, files):
    node.put(f"sys/class/drm/card{number}",
             {"device/uevent": f"DRIVER={driver}\nPCI_SLOT_NAME={address}", **files})


def readings(node, number):
    return {name.split("{")[0]: value for name, value in sample(node.root).items()
            if f'gpu="card{number}"' in name}


def test_an_intel_card_has_its_own_energy_and_all_its_tiles(node):
    chips = {f"device/hwmon/hwmon{number}/{file}": value
             for number, name, energy in ((1, "i915_gt0", 3), (2, "i915", 10), (3, "i915_gt1", 4))
             for file, value in (("name", name), ("energy1_input", energy * 10**6))}
    card(node, 0, "i915", "0000:29:00.0", {
        **chips, "gt/gt0/rps_act_freq_mhz": 1600, "gt/gt1/rps_act_freq_mhz": 900,
        "gt/gt0/rc6_residency_ms": 1000, "gt/gt1/rc6_residency_ms": 3000,
        "gt/gt0/throttle_reason_thermal": 0, "gt/gt1/throttle_reason_thermal": 1})
    assert readings(node, 0) == {"gpu_energy_joules_total": 10, "gpu_clock_hertz": 9e8,
                                 "gpu_idle_seconds_total": 2, "gpu_throttled": 1}
    card(node, 1, "xe", "0000:3a:00.0", {
        "device/current_link_width": 16,
        "device/hwmon/hwmon4/name": "xe", "device/hwmon/hwmon4/energy2_input": 7 * 10**6,
        "device/hwmon/hwmon4/power2_max": 6 * 10**8, "device/tile0/gt0/freq0/act_freq": 1600,
        "device/tile1/gt1/freq0/act_freq": 0, "device/tile1/gt1/freq0/throttle/reason_prochot": 1})
    assert readings(node, 1) == {"gpu_energy_joules_total": 7, "gpu_power_limit_watts": 600,
                                 "gpu_clock_hertz": 1.6e9, "gpu_throttled": 1,
                                 "gpu_pcie_link_width": 16}


def test_virtual_functions_and_integrated_graphics_are_no_gpus(node, watch):
    intel, amd = {"gt/gt0/rps_act_freq_mhz": 1600}, {"device/gpu_busy_percent": 5}
    card(node, 0, "i915", "0000:00:02.0", intel)
    card(node, 1, "i915", "0000:29:00.0", intel)
    card(node, 2, "i915", "0000:29:00.1", {**intel, "device/physfn/vendor": "0x8086"})
    card(node, 3, "amdgpu", "0000:c1:02.0", {**amd, "device/physfn/vendor": "0x1002"})
    card(node, 4, "radeon", "0000:01:03.0", {"device/vendor": "0x1002"})
    card(node, 5, "amdgpu", "0000:0e:00.0", amd)  # until its driver has made its sensors
    agent = watch("--gpus", 2)
    agent.stays()
    with node.between_ticks():
        card(node, 5, "amdgpu", "0000:0e:00.0", {"device/hwmon/hwmon1/in1_label": "vddnb"})
        for number in 2, 3:
            shutil.rmtree(node.root / f"sys/class/drm/card{number}")
    assert "are 1 GPUs" in agent.finding("gpu_too_few")["message"]
    agent.stays(("gpu_too_few", "gpus"))


def test_amdgpus_aca_counts_are_read_once_and_a_reset_is_no_repair(node, watch):
    ras = "sys/class/drm/card0/device/ras"
    card(node, 0, "amdgpu", "0000:c1:00.0", {"device/gpu_busy_percent": 5})
    node.put(ras, {"aca_umc": "ue: 3\nce: 2\nde: 9", "umc_err_count": "ue: 3\nce: 2",
                   "aca_gfx": "ue: 0\nce: 1\nde: 0"})
    values = readings(node, 0)
    assert values["gpu_uncorrectable_errors_total"] == values["gpu_corrected_errors_total"] == 3
    agent = watch()
    agent.finding("gpu_memory_uncorrectable", severity="critical")
    node.put(ras, {"aca_umc": "Query currently inaccessible"})
    agent.stays(("gpu_memory_uncorrectable", "0000:c1:00.0"))


def test_an_idle_gpu_may_narrow_its_link_and_a_busy_one_may_not(node, watch):
    def show(width, load):
        with node.between_ticks():
            card(node, 0, "amdgpu", "0000:c1:00.0",
                 {"device/gpu_busy_percent": load, "device/current_link_width": width})
            node.put("sys/bus/pci/devices/0000:c1:00.0", {"current_link_width": width})
    show(16, 90)
    agent = watch()
    show(1, 0)
    agent.stays()
    show(1, 90)
    agent.wait_for_faults(("link_narrow", "0000:c1:00.0"))
