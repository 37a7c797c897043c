"""Fake sensor chips and CPU clocks, laid out as Documentation/hwmon and the drivers have them."""
import os

from programs import AGENT, rows, run, sample, wait_for


def chip(node, number, name=None, **channels):
    """Each channel is a value, or its files without their stem."""
    files = {"name": name} if name else {}
    for stem, parts in channels.items():
        parts = parts if isinstance(parts, dict) else {"input": parts}
        files.update({f"{stem}_{part}".rstrip("_"): value for part, value in parts.items()})
    node.put(f"sys/class/hwmon/hwmon{number}", files)


def socket(node, degrees, cores=44):
    chip(node, 0, "coretemp", temp1=dict(input=degrees * 1000, crit=100000, label="Package id 0"),
         **{f"temp{core + 2}": dict(input=degrees * 1000, crit=100000, label=f"Core {core}")
            for core in range(cores)})


def test_faults_from_before_the_agent_are_found_once_each_and_close_when_mended(node, watch):
    socket(node, 101)
    chip(node, 1, "nct6798", fan1=dict(input=0, min=300, alarm=1), pwm1={"": 255},
         fan2=dict(input=0, min=0, alarm=0), in1=dict(input=9000, min=11400, max=12600, alarm=1))
    chip(node, 2, "dps920ab", in1=dict(input=0, label="vin", min=180000, min_alarm=1),
         in2=dict(input=0, label="vout1", lcrit=11000, lcrit_alarm=1), fan1=dict(input=0, fault=1))
    chip(node, 3, "k10temp", temp1=dict(input=113000, label="Tctl"),
         temp3=dict(input=111000, label="Tccd1"))
    chip(node, 4, "mlx5", temp1=dict(input=130000, crit=105000))
    chip(node, 5, "max31790", fan1=dict(input=0, fault=1), fan2=dict(input=0, fault=1, enable=0))
    chip(node, 6, "ina238", curr1=dict(input=61000, crit=50000, crit_alarm=1))
    chip(node, 7, "tmp421", temp2=dict(input=0, fault=1))
    chip(node, 8, "nvme", temp1=dict(input=78850, max=74850, crit=84850, alarm=1))
    chip(node, 9, "asus_wmi_sensors", in0=dict(input=9000, label="+12V Voltage"))
    assert sample(node.root)['sensor_temperature_celsius{sensor="tmp421/hwmon7/temp2"}'] is None
    agent = watch()
    agent.wait_for_faults(
        ("overheated", "coretemp/hwmon0/temp1"), ("fan_failed", "nct6798/hwmon1/fan1"),
        ("sensor_alarm", "nct6798/hwmon1/in1"), ("power_supply", "dps920ab/hwmon2/in1"),
        ("overheated", "k10temp/hwmon3/temp1"), ("overheated", "mlx5/hwmon4/temp1"),
        ("fan_failed", "max31790/hwmon5/fan1"), ("sensor_alarm", "ina238/hwmon6/curr1"),
        ("sensor_alarm", "tmp421/hwmon7/temp2"), ("overheated", "nvme/hwmon8/temp1"),
        ("sensor_alarm", "asus_wmi_sensors/hwmon9/in0"))
    assert "44 more" in agent.finding("overheated", device="coretemp/hwmon0/temp1")["message"]
    assert "at 9 V, and its limit is 11.4 V" in agent.finding(
        "sensor_alarm", device="nct6798/hwmon1/in1")["message"]
    agent.order("check", "--confirmed")
    with node.between_ticks():
        socket(node, 60)
        chip(node, 1, fan1=dict(input=900, alarm=0), in1=dict(input=12000, alarm=0))
        chip(node, 2, in1=dict(input=230000, min_alarm=0), in2=dict(input=12000, lcrit_alarm=0))
        chip(node, 3, temp1=70000, temp3=70000)
        chip(node, 4, temp1=70000)
        chip(node, 5, fan1=dict(input=9000, fault=0))
        chip(node, 6, curr1=dict(input=20000, crit_alarm=0))
        chip(node, 7, temp2=dict(input=40000, fault=0))
        chip(node, 8, temp1=dict(input=50000, alarm=0))
        chip(node, 9, in0=12000)
    agent.wait_for_faults(("fan_failed", "dps920ab/hwmon2/fan1"))  # which has power now


def test_a_healthy_boards_unset_limits_and_open_inputs_raise_nothing(node, watch):
    chip(node, 0, "nct6779", in1=dict(input=1024, min=0, max=0, alarm=1),
         in2=dict(input=0, min=2700, max=3630, alarm=1), intrusion0=dict(alarm=1),
         fan1=dict(input=0, min=0, alarm=1), fan2=dict(input=0, min=10546, alarm=1),
         fan3=dict(input=800, min=300, alarm=0), pwm3={"": 90},
         temp1=dict(input=115000, max=0, alarm=1), temp2=dict(input=127500, max=80000, alarm=1),
         temp3=dict(input=110000, crit=100000), temp4=-128000)
    chip(node, 1, "it8728", in0=dict(input=2900, min=1500, max=800, alarm=1),
         in1=dict(input=2000, min=300, max=1500, alarm=1), fan1=dict(input=0, min=10, alarm=1),
         fan2=dict(input=1200, min=2800, alarm=1))
    chip(node, 2, "f71882fg", fan1=dict(input=0, alarm=1), temp3=dict(input=128000, fault=1))
    chip(node, 3, "w83795adg", fan1=dict(input=0, min=329, alarm=1))
    chip(node, 4, "jc42", temp1=dict(input=40000, max=0, crit=0, max_alarm=1, crit_alarm=1))
    chip(node, 5, "coretemp", temp1=dict(input=91000, max=84000, crit=100000, crit_alarm=0))
    chip(node, 6, "k10temp", temp1=dict(input=112000, label="Tctl"),
         temp2=dict(input=85000, label="Tdie"))
    chip(node, 7, "amdgpu", fan1=dict(input=1500, min=500),
         power1=dict(average=3 * 10**8, cap=25 * 10**7, cap_alarm=1))
    chip(node, 8, "tps53679", in1=dict(input=12000, label="vin"),
         in2=dict(input=0, label="vout1", lcrit=500, lcrit_alarm=0))  # an empty socket's
    chip(node, 9, "nvme", temp2=dict(input=60850, min=-273150, max=65261850))
    chip(node, 10, "pmbus", in1=dict(input=230000, label="vin"), fan1=dict(input=4000, fault=0))
    agent = watch()
    agent.stays()
    with node.between_ticks():
        chip(node, 0, fan3=dict(input=0, alarm=1), pwm3={"": 0})
        chip(node, 7, fan1=0), chip(node, 10, fan1=0)
    agent.stays()


def test_a_fan_that_dies_between_two_agents_is_no_empty_header(node, watch):
    chip(node, 0, "nct6798", fan1=dict(input=900, min=0, alarm=0), fan2=dict(input=0, min=0))
    agent = watch()
    agent.stays()
    agent.stop()
    chip(node, 0, fan1=0)
    agent = watch()
    found = agent.finding("fan_failed", device="nct6798/hwmon0/fan1")
    agent.order("clear", "--accept", found["id"])
    agent.stays()


def test_a_limit_that_could_not_be_read_is_asked_for_again(node, watch):
    chip(node, 0, "mlx5", temp1=dict(input=108000, crit=""))
    agent = watch()
    agent.stays()
    chip(node, 0, temp1=dict(crit=105000))
    agent.finding("overheated")


def test_a_silenced_sensor_does_not_stand_for_its_chip(node, watch):
    socket(node, 101, cores=3)
    agent = watch("--silence", "@coretemp/hwmon0/temp1")
    agent.wait_for_faults(("overheated", "coretemp/hwmon0/temp2"))


def last_recorded(tmp_path, node, metric):
    run(AGENT, "record", "--root", node.root, "--interval", "10ms", "--count", 30,
        "-o", tmp_path / "n.csv")
    return rows(tmp_path / "n.csv")[-1][metric]


def test_a_cpus_thresholds_are_no_temperatures_and_each_socket_has_its_series(tmp_path, node):
    chip(node, 0, "peci_cputemp.cpu0", temp1=dict(input=52000, label="Die", crit=98000),
         temp3=dict(input=88000, label="Tcontrol", crit=98000),
         temp4=dict(input=98000, label="Tthrottle"), temp5=dict(input=98000, label="Tjmax"))
    for number, watts in (9, 110), (10, 240):
        chip(node, number, "amd_hsmp_hwmon", power1=watts * 10**6)
        os.symlink("../../../amd_hsmp", node.root / f"sys/class/hwmon/hwmon{number}/device")
    assert {name: value for name, value in sample(node.root).items() if "sensor" in name} == {
        'sensor_temperature_celsius{sensor="peci_cputemp.cpu0/hwmon0/temp1 Die"}': 52,
        'sensor_power_watts{sensor="amd_hsmp_hwmon/amd_hsmp/power1"}': 110,
        'sensor_power_watts{sensor="amd_hsmp_hwmon/amd_hsmp:1/power1"}': 240}
    assert wait_for(lambda: last_recorded(tmp_path, node, "sensor_hottest_celsius")) == "52"


def test_the_mean_clock_of_256_cpus_mixes_in_no_old_readings(tmp_path, node, watch):
    def set_clocks(first_socket, second_socket):
        node.put("sys/devices/system/cpu", {
            f"cpu{i}/cpufreq/scaling_cur_freq": first_socket if i < 128 else second_socket
            for i in range(256)})

    def means():
        return {float(row["cpu_mean_frequency_hertz"]) for row in rows(tmp_path / "n.csv")[:-1]
                if row["cpu_mean_frequency_hertz"]}
    set_clocks(3000000, 3000000)
    watch("--record", tmp_path / "n.csv")
    wait_for(means)
    set_clocks(3000000, 1000000)
    wait_for(lambda: len(means()) > 1)
    assert means() == {3e9, 2e9}


def test_the_clock_is_the_measured_one_or_missing(node):
    for number, files in enumerate([
            dict(scaling_driver="cppc_cpufreq", cpuinfo_avg_freq=1000000, cpuinfo_cur_freq=9),
            dict(scaling_driver="cppc_cpufreq", cpuinfo_cur_freq=2000000),
            dict(scaling_driver="cppc_cpufreq", cpuinfo_cur_freq="<unknown>"),
            dict(scaling_driver="acpi-cpufreq", cpuinfo_cur_freq=9)]):
        node.put(f"sys/devices/system/cpu/cpu{number}/cpufreq",
                 {"scaling_cur_freq": 3000000, **files})
    values = sample(node.root)
    assert [values[f'cpu_frequency_hertz{{cpu="{i}"}}'] for i in range(4)] == [1e9, 2e9, None, 3e9]
