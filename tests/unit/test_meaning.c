/* Roles, as they are guessed from names. */
#include "tests/support/unit.h"

#include "proto/catalogue.h"

TEST(the_names_of_common_collectors_give_their_roles)
{
    static const struct {
        const char *name;
        enum mrt_role role;
        enum mrt_subject subject;
    } names[] = {
        {"CPU1 Temp", MRT_RESPONSE, MRT_TEMPERATURE},
        {"Inlet Temp", MRT_AMBIENT, MRT_TEMPERATURE},
        {"Exhaust Temp", MRT_RESPONSE, MRT_TEMPERATURE},
        {"Fan1 RPM", MRT_RESPONSE, MRT_FAN},
        {"FAN2", MRT_RESPONSE, MRT_FAN},
        {"Pwr Consumption", MRT_DEMAND, MRT_POWER},
        {"PS1 Status", MRT_IGNORE, MRT_OTHER},
        {"P1 Therm Margin", MRT_DEMAND, MRT_OTHER},
        {"ipmi_temperature_celsius{id=\"3\",name=\"Ambient\"}", MRT_AMBIENT, MRT_TEMPERATURE},
        {"ipmi_fan_speed_rpm{id=\"9\",name=\"Sys Fan 1\"}", MRT_RESPONSE, MRT_FAN},
        {"ipmi_sensor_state{name=\"CPU Temp\"}", MRT_IGNORE, MRT_OTHER},
        {"Thermal.Temperatures.CPU1.ReadingCelsius", MRT_RESPONSE, MRT_TEMPERATURE},
        {"PowerConsumedWatts", MRT_DEMAND, MRT_POWER},
        {"DCGM_FI_DEV_GPU_TEMP{gpu=\"0\"}", MRT_RESPONSE, MRT_TEMPERATURE},
        {"DCGM_FI_DEV_MEMORY_TEMP", MRT_RESPONSE, MRT_TEMPERATURE},
        {"DCGM_FI_DEV_SM_CLOCK", MRT_RESPONSE, MRT_CLOCK},
        {"DCGM_FI_DEV_MEM_CLOCK", MRT_DEMAND, MRT_OTHER},
        {"DCGM_FI_DEV_GPU_UTIL", MRT_DEMAND, MRT_GPU},
        {"DCGM_FI_DEV_FB_USED", MRT_DEMAND, MRT_MEMORY},
        {"DCGM_FI_DEV_POWER_USAGE", MRT_DEMAND, MRT_POWER},
        {"DCGM_FI_DEV_XID_ERRORS", MRT_IGNORE, MRT_OTHER},
        {"DCGM_FI_DEV_CLOCK_THROTTLE_REASONS", MRT_IGNORE, MRT_OTHER},
        {"DCGM_FI_DEV_PCIE_REPLAY_COUNTER", MRT_RESPONSE, MRT_ERRORS},
        {"boottime", MRT_IGNORE, MRT_OTHER},
        {"load_one", MRT_DEMAND, MRT_CPU},
        {"cpu_wio", MRT_DEMAND, MRT_OTHER},
        {"bytes_in", MRT_DEMAND, MRT_NETWORK},
        {"mem_cached", MRT_DEMAND, MRT_MEMORY},
        {"proc_run", MRT_DEMAND, MRT_OTHER},
        {"KReclaimable", MRT_DEMAND, MRT_MEMORY},
        {"pgmajfault", MRT_DEMAND, MRT_MEMORY},
        {"component_id", MRT_IGNORE, MRT_OTHER},
        {"symbol_error#mlx5_0.1", MRT_RESPONSE, MRT_ERRORS},
        {"node_boot_time_seconds", MRT_IGNORE, MRT_OTHER},
        {"node_time_seconds", MRT_IGNORE, MRT_OTHER},
        {"node_hwmon_temp_celsius{chip=\"a\",sensor=\"temp1\"}", MRT_RESPONSE, MRT_TEMPERATURE},
        {"node_hwmon_temp_crit_celsius", MRT_IGNORE, MRT_OTHER},
        {"node_cpu_seconds_total{cpu=\"0\",mode=\"idle\"}", MRT_DEMAND, MRT_CPU},
        {"node_network_receive_errs_total", MRT_RESPONSE, MRT_ERRORS},
        {"node_disk_written_bytes_total", MRT_DEMAND, MRT_IO},
        {"node_disk_io_time_seconds_total", MRT_DEMAND, MRT_OTHER},
        {"node_pressure_cpu_waiting_seconds_total", MRT_DEMAND, MRT_OTHER},
        {"node_cpu_scaling_frequency_hertz", MRT_RESPONSE, MRT_CLOCK},
        {"m01", MRT_UNKNOWN, MRT_OTHER},
        {"template", MRT_UNKNOWN, MRT_OTHER},
    };
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const struct mrt_meaning guess = mrt_guess_meaning(names[i].name);
        if (guess.role != names[i].role || guess.subject != names[i].subject)
            fail_msg("%s is taken for %s, of subject %d", names[i].name, mrt_role_name(guess.role),
                     guess.subject);
    }
}

/* A model of version 1 has only its names. */
TEST(the_guess_gives_each_of_the_agents_metrics_its_role)
{
    for (size_t i = 0; i < CATALOGUE_COUNT; i++)
        if (mrt_guess_meaning(catalogue[i].name).role != catalogue[i].meaning.role)
            fail_msg("%s is taken for another role", catalogue[i].name);
}

RUN_TESTS(CASE(the_names_of_common_collectors_give_their_roles),
          CASE(the_guess_gives_each_of_the_agents_metrics_its_role))
