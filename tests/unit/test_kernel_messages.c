/* The tables of kernel messages and Xids. Each line is written from its source's format string. */
#include "tests/support/unit.h"

#include <stdio.h>

#include "agent/rules/kernel_log.h"
#include "agent/rules/message_pattern.h"
#include "agent/rules/site_messages.h"
#include "agent/rules/xid.h"
#include "proto/names.h"
#include "tests/support/test_node.h"

#define AMD "amdgpu 0000:c3:00.0: amdgpu: "
#define MLX "mlx5_core 0000:3b:00.0: poll_health:819:(pid 0): "
#define HFI "hfi1 0000:3b:00.0: hfi1_0: "
#define CXI "cxi_ss1 0000:3b:00.0: cxi0[hsn0]: "
#define APEI "{1}[Hardware Error]: "
#define XID(rest) "NVRM: Xid (PCI:0000:1a:00): " rest
#define SXID(rest) "nvidia-nvswitch1: SXid (PCI:0000:06:00.0): " rest
#define OST "Lustre: work-a-OST0001-osc-ffff9d61: "
#define SECTION(severity, type)                                                                    \
    APEI "event severity: " severity "\n" APEI " Error 0, type: " severity "\n" APEI "  " type "\n"
#define BANK(status) "mce: [Hardware Error]: CPU 3: Machine Check: 0 Bank 5: " status
#define TIMES_4(text) text text text text
#define TIMES_12(text) TIMES_4(text) TIMES_4(text) TIMES_4(text)

/* `log` has a message on each line. `found` has "SEVERITY KIND DEVICE BLAME;" for each finding. */
struct example {
    const char *log, *found;
};

static bool is_removable(void *context, const char *disk)
{
    (void)context;
    return strcmp(disk, "sdz") == 0;
}

static void say(struct test_node *node, const char *log, bool at_boot)
{
    char copy[8192], *rest = copy;
    snprintf(copy, sizeof copy, "%s", log);
    for (const char *line; (line = scan_line(&rest));)
        kernel_log_judge(node->ctx, &(struct kernel_line){line, 0, at_boot, is_removable});
    kernel_log_pause(node->ctx);
}

static void assert_found(struct test_node *node, const struct example *example)
{
    char found[400];
    struct text out = TEXT_IN(found);
    test_node_finding(node, RULE_anomaly);
    EACH_FINDING (f, &node->state.findings.list)
        text_add(&out, "%s %s %s %s;", severity_name(finding_severity(f)), rule_table[f->rule].name,
                 f->device[0] ? f->device : "-", blame_name(f->blame));
    if (strcmp(found, example->found) != 0)
        fail_msg("%s\ngave \"%s\", and not \"%s\"", example->log, found, example->found);
}

/* The examples end with an empty one. */
static void check(const struct example *example, bool at_boot, const char *site_rows)
{
    struct error err;
    struct message_table *site = site_messages_parse(site_rows, strlen(site_rows), "rows", &err);
    assert_non_null(site);
    for (; example->log; example++) {
        struct test_node *node = test_node_new();
        node->rules.site_messages = site;
        say(node, example->log, at_boot);
        assert_found(node, example);
        test_node_free(node);
    }
    free(site);
}

#define CHECK(...) check((struct example[]){__VA_ARGS__, {0}}, false, "")
#define CHECK_AT_BOOT(...) check((struct example[]){__VA_ARGS__, {0}}, true, "")

/* clang-format off */
TEST(gpus_of_amd_and_intel)
{
    const char *const amd = "critical gpu_error 0000:c3:00.0 node;";
    const char *const intel = "critical gpu_error 0000:29:00.0 node;";
    CHECK({AMD "uncorrectable hardware error(ERREVENT_ATHUB_INTERRUPT) detected!\n"
           AMD "GPU reset begin!\n" AMD "GPU reset(1) failed", amd},
          {AMD "{4}socket: 0, die: 1, 2 new uncorrectable hardware errors detected in umc block", amd},
          {AMD "GPU Recovery Failed: -110", amd},
          {AMD "device lost from bus!", amd},
          {AMD "Saved bad pages 130 reaches threshold value 128", amd},
          {AMD "RAS records:130 exceed threshold:128, GPU will not be initialized. Replace this GPU or increase the threshold", amd},
          {AMD "ERROR: GPU over temperature range(SW CTF) detected!", amd},
          {AMD "ERROR: GPU HW Critical Temperature Fault(aka CTF) detected!", amd},
          {AMD "Fatal error during GPU init", "warning gpu_error 0000:c3:00.0 node;"},
          {"xe 0000:29:00.0: [drm] *ERROR* CRITICAL: Xe has declared device 0000:29:00.0 as wedged.", intel},
          {"xe 0000:29:00.0: [drm] *ERROR* GT0: reset failed (-ETIMEDOUT)", intel},
          {"i915 0000:29:00.0: [drm] *ERROR* GT0: Failed to reset chip", intel});
}

TEST(what_a_job_or_a_built_in_gpu_causes_is_not_critical)
{
    CHECK({AMD "ring comp_1.0.1 timeout, signaled seq=4, emitted seq=6\n" AMD "GPU reset begin!\n"
           AMD "GPU reset(2) succeeded!", "warning gpu_error 0000:c3:00.0 job;"},
          {AMD "[gfxhub0] retry page fault (src_id:0 ring:0 vmid:3 pasid:32769)",
           "warning gpu_error 0000:c3:00.0 job;"},
          {AMD "socket: 0, die: 1, 0 uncorrectable hardware errors detected in total in umc block", ""},
          {"i915 0000:29:00.0: [drm] GPU HANG: ecode 12:1:85dffffb, in a.out [77]",
           "warning gpu_error 0000:29:00.0 job;"},
          {"xe 0000:29:00.0: [drm] GT0: Timedout job: seqno=1, lrc_seqno=1, guc_id=2, flags=0x0 in a: reset failed ( [7]",
           "warning gpu_error 0000:29:00.0 job;"},
          {"i915 0000:00:02.0: [drm] *ERROR* GT0: Failed to initialize GPU, declaring it wedged!", ""});
}

TEST(nvidia_xids)
{
    const char *const fault = "critical xid 0000:1a:00.0 node;", *const job = "warning xid 0000:1a:00.0 job;";
    CHECK({XID("151, x"), fault}, {XID("155, x"), fault}, {XID("167, x"), fault}, {XID("169, x"), fault},
          {XID("172, x"), fault}, {XID("173, x"), fault}, {XID("48, x\n") XID("171, x"), fault},
          {XID("11, x"), job}, {XID("25, x"), job}, {XID("69, x"), job}, {XID("80, x"), job},
          {XID("106, x\n") XID("137, x"), ""},
          {XID("154, GPU recovery action changed from 0x1 (GPU Reset Required) to 0x0 (None)"), ""},
          {XID("154, GPU recovery action changed from 0x0 (None) to 0x4 (Drain and Reset)"), fault},
          {XID("154, GPU recovery action changed from 0x0 (None) to 0x5 (Recover IMEX Domain)"),
           "warning xid 0000:1a:00.0 node;"},
          {SXID("10006, NVSWITCH Temperature 115C | TSENSE OVERT Threshold 110C"), "critical sxid 0000:06:00.0 node;"},
          {SXID("26006, SOE HALTED"), "critical sxid 0000:06:00.0 node;"},
          {SXID("22013, Non-fatal, Link 57 Minion Link DLREQ interrupt"), ""},
          {"NVRM: knvlinkDiscoverPostRxDetLinks_GH100: Getting peer1's postRxDetLinkMask failed!",
           "warning gpu_error - node;"},
          {"NVRM: GPU 0000:1a:00.0: RmInitAdapter failed! (0x62:0x40:1860)",
           "warning gpu_unreadable 0000:1a:00.0 node;"});
}

TEST(fabric_adapters)
{
    const char *const fault = "critical adapter_error 0000:3b:00.0 node;";
    const char *const warning = "warning adapter_error 0000:3b:00.0 node;";
    CHECK({MLX "Fatal error 1 detected", fault},
          {MLX "Fatal error 1 detected\n" MLX "health recovery flow aborted, PCI reads still not working", fault},
          {MLX "Fatal error 3 detected\n" MLX "starting health recovery flow\n" MLX "health recovery succeeded", ""},
          {MLX "device's health compromised - reached miss count", warning},
          {MLX "Fatal error during resize", ""},
          {HFI "Critical temperature reached! Forcing device into freeze mode!", fault},
          {HFI "Aborted freeze recovery. Please REBOOT system", fault},
          {CXI "C_EC_CRIT: C_MST error: tbl_ucor (3) ", warning},
          {CXI "C_EC_UNCOR_NS: C1_HNI error: llr_eopb (1) \n" CXI "C_EC_SFTWR: C_ATU error: x (2) ", ""},
          {"igb 0000:01:00.0 eno1: NETDEV WATCHDOG: CPU: 2: transmit queue 0 timed out 5000 ms",
           "warning adapter_error eno1 node;"});
}

TEST(drives_arrays_and_file_systems)
{
    CHECK({"nvme nvme1: controller is down; will reset: CSTS=0xffffffff, PCI_STATUS=0xffff\n"
           "nvme nvme1: Disabling device after reset failure: -19\n"
           "I/O error, dev nvme1n1, sector 8 op 0x0:(READ) flags 0x0 phys_seg 1 prio class 2\n"
           "Buffer I/O error on dev nvme1n1p2, logical block 0, lost sync page write",
           "critical disk_failed nvme1 node;"},
          {"nvme nvme1: Disabling device after reset failure: -19\nI/O error, dev nvme10n1, sector 8",
           "critical disk_failed nvme1 node;warning io_error nvme10n1 node;"},
          {"block nvme0n1: no available path - failing I/O", "warning io_error nvme0n1 node;"},
          {"ata3.00: exception Emask 0x0 SAct 0x8 SErr 0x0 action 0x0\nata3.00: failed command: READ FPDMA QUEUED",
           "warning io_error ata3 node;"},
          {"sd 2:0:1:0: Device offlined - not ready after error recovery", "warning io_error 2:0:1:0 node;"},
          {"blk_update_request: timeout error, dev sdb, sector 9 op 0x1:(WRITE)\n"
           "EXT4-fs error (device sdb1): ext4_journal_check_start:83: comm x: Detected aborted journal",
           "warning io_error sdb node;"},
          {"protection error, dev sdb, sector 9", "warning io_error sdb node;"},
          {"md/raid10:md127: Disk failure on sdc1, disabling device.", "warning raid_degraded md127 node;"},
          {"md/raid:md1: Disk failure on sdc1, disabling device.\nmd/raid:md1: Cannot continue operation (2/4 failed).",
           "critical raid_degraded md1 node;"},
          {"md/raid0md3: Disk failure on sdc1 detected, failing array.", "critical raid_degraded md3 node;"},
          {"XFS (dm-2): metadata I/O error in \"xfs_buf_ioend\" at daddr 0x8 len 8 error 5\n"
           "XFS (dm-2): Filesystem has been shut down due to log error (0x2).",
           "critical filesystem_read_only dm-2 node;"},
          {"BTRFS info (device sda3: state EA): forced readonly", "critical filesystem_read_only sda3 node;"});
}

TEST(some_devices_say_nothing_of_the_node)
{
    CHECK({"I/O error, dev fd0, sector 0 op 0x0:(READ)\nBuffer I/O error on dev sr0, logical block 0\n"
           "I/O error, dev sdz, sector 0\nBuffer I/O error on dev sdz1, logical block 0\n"
           "EXT4-fs error (device loop3p1): ext4_lookup:1: inode #2", ""},
          {"critical target error, dev sda, sector 2 op 0x3:(DISCARD) flags 0x0\n"
           "operation not supported error, dev sda, sector 2 op 0x9:(WRITE_ZEROES)", ""},
          {"EXT4-fs (loop3): Remounting filesystem read-only", "warning filesystem_read_only loop3 job;"});
}

TEST(servers_are_lost_until_they_are_back)
{
    CHECK({"nfs: server head1 not responding, still trying", "warning server_lost head1 unknown;"},
          {"nfs: server head1 not responding, still trying\nnfs: server head1 OK", ""},
          {"nfs: server a not responding, timed out\nnfs: server b OK", "warning server_lost a unknown;"},
          {OST "Connection to work-a-OST0001 (at 10.0.0.8@o2ib) was lost; in progress operations\n"
           "LustreError: 11-0: work-a-OST0001-osc-ffff9d61: operation ost_connect failed: rc = -19",
           "warning server_lost work-a unknown;"},
          {OST "Connection to work-a-OST0001 (at 10.0.0.8@o2ib) was lost; in progress operations\n"
           OST "Connection restored to 10.0.0.8@o2ib (at 10.0.0.8@o2ib)", ""},
          {"LustreError: 7:0:(file.c:5:ll_inode_revalidate_fini()) work: revalidate FID error: rc = -4\n"
           "LustreError: 7:0:(file.c:5:ll_inode_revalidate_fini()) Skipped 3 previous similar messages", ""},
          {"LustreError: 7:0:(file.c:5:f()) work: error: rc = -43", "warning lustre_error - node;"});
}

TEST(stalls_and_oopses)
{
    CHECK({"rcu: INFO: rcu_sched detected stalls on CPUs/tasks:\nrcu: INFO: rcu_preempt self-detected stall on CPU\n"
           "watchdog: BUG: soft lockup - CPU#3 stuck for 26s! [x:1]", "warning lockup - node;"},
          {"Oops: Oops: 0000 [#1] PREEMPT SMP NOPTI\nCPU: 3 UID: 0 PID: 7 Comm: x\n"
           "RIP: 0010:mlx5e_poll_rx_cq+0x9e/0x9c0 [mlx5_core]\nRIP: 0033:0x7f1 [other]",
           "warning kernel_oops mlx5_core node;"},
          {"Internal error: Oops: 0000000096000004 [#1] SMP\npc : uvm_free+0x1/0x2 [nvidia_uvm]",
           "warning kernel_oops nvidia_uvm node;"},
          {"general protection fault, probably for non-canonical address 0x1: 0000 [#1] SMP",
           "warning kernel_oops - node;"},
          {"WARNING: CPU: 1 PID: 7 at x.c:1\nRIP: 0010:f+0x9e/0x9c0 [mlx5_core]", ""});
}

TEST(a_record_is_judged_whole)
{
    const char *const fault = "critical machine_check - node;", *const warning = "warning machine_check - node;";
    CHECK({SECTION("recoverable", "section_type: memory error"), fault},
          {SECTION("recoverable", "section_type: PCIe error") APEI "  device_id: 0000:3b:00.0\n"
           APEI "  vendor_id: 0x15b3, device_id: 0x101b", "warning link_errors 0000:3b:00.0 node;"},
          {SECTION("recoverable", "section_type: PCIe error"), "warning link_errors - node;"},
          {SECTION("recoverable", "section type: unknown, e8ed898d-df16"), warning},
          {APEI "event severity: recoverable\n" APEI " Error 0, type: corrected\n" APEI "  section_type: memory error\n"
           APEI " Error 1, type: recoverable\n" APEI "  section_type: PCIe error\n" APEI "  device_id: 0000:3b:00.0",
           "warning link_errors 0000:3b:00.0 node;"},
          {SECTION("fatal", "section_type: PCIe error"), fault},
          {SECTION("corrected", "section_type: memory error"), ""},
          {TIMES_12(SECTION("corrected", "section_type: memory error")), warning},
          {TIMES_12(SECTION("corrected", "section_type: PCIe error") APEI "  device_id: 0000:3b:00.0\n"), ""},
          {TIMES_4("mce: [Hardware Error]: Machine check events logged\n" BANK("9c00000000800400\n")
                   "mce: [Hardware Error]: TSC 0 ADDR 1\nEDAC MC0: 1 CE memory read error on A1 (channel:0)\n"), ""},
          {TIMES_12(BANK("9c00000000800400\n")), warning},
          {BANK("bc00000000800400"), fault},
          {"EDAC MC1: 1 UE multi-bit ECC on DIMM_A1 (node:0 page:0x1 offset:0x0 grain:1)", fault},
          {"BERT: Error records from previous boot:\n[Hardware Error]: event severity: fatal\n"
           "[Hardware Error]:  Error 0, type: fatal\n[Hardware Error]:   section_type: memory error", warning});
    CHECK_AT_BOOT({SECTION("recoverable", "section_type: ARM processor error"), warning},
                  {BANK("be00000000800400"), warning},
                  {"[Hardware Error]: System Fatal error.", warning},
                  {"EDAC MC1: 1 UE multi-bit ECC on DIMM_A1 (node:0 page:0x1 offset:0x0 grain:1)", warning},
                  {XID("79, x"), "critical xid 0000:1a:00.0 node;"});
}

TEST(a_user_cannot_name_a_program_or_a_file_into_a_finding)
{
    CHECK({"a.out[77]: segfault at 0 ip 1 sp 2 error 4 in Watchdog detected hard LOCKUP[1+2]", ""},
          {"traps: x[7] general protection fault ip:1 sp:2 error:0 in BUG: soft lockup - CPU#1[1+2]", ""},
          {"EDAC MC0: 1 UE : page allocation failure: order:4, mode:0x40cc0(GFP_KERNEL)", ""});
}

TEST(a_sites_rows_come_first)
{
    check((struct example[]){
              {"acme 0000:05:00.0: engine 2 has melted", "critical site_message 0000:05:00.0 node;"},
              {"acme: slow\nacme: slower", "warning site_message - node;"},
              {"ata7: exception Emask 0x10\n" XID("79, x"), ""},
              {"ata8: exception Emask 0x10", "warning io_error ata8 node;"}, {0}},
          false,
          "\xef\xbb\xbf# ours\r\n\r\nCritical\tacme {}: engine * has melted \r\n  warning acme: slow$\n"
          "ignore ata7: \nignore NVRM: Xid (*): 79,");
}
/* clang-format on */

TEST(a_sites_mistakes_are_named)
{
    static const char *const mistakes[][2] = {
        {"# ours\nfatal acme: x", "line 2"}, {"critical", "no pattern"},
        {"critical *", "almost any"},        {"job acme {} and {}", "braces"},
        {"job acme } {", "braces"},          {"job acme {a*}", "braces"},
        {"job \"acme: x\"", "quotes"},
    };
    struct error err;
    for (size_t i = 0; i < sizeof mistakes / sizeof *mistakes; i++) {
        assert_null(site_messages_parse(mistakes[i][0], strlen(mistakes[i][0]), "rows", &err));
        assert_non_null(strstr(err.cause, mistakes[i][1]));
    }
    assert_null(site_messages_parse("\xff\xfej\0o\0", 6, "rows", &err));
    assert_non_null(strstr(err.cause, "UTF-16"));
}

TEST(each_row_is_sound_and_has_its_source)
{
    enum { PROCESS_NAME_CHARS = 15 };
    struct error err;
    for (size_t i = 0; i < kernel_messages.count; i++) {
        const struct message_row *row = &kernel_messages.rows[i];
        size_t literal = 0;
        for (const char *at = row->pattern; *at; at++)
            literal += !strchr("*{}", *at);
        assert_true(message_pattern_check(row->pattern, &err));
        assert_non_null(strpbrk(row->source, "0123456789"));
        assert_true(row->action != MESSAGE_CRITICAL || literal > PROCESS_NAME_CHARS);
    }
}

TEST(xid_154_from_nvml_has_no_action_to_go_by)
{
    struct test_node *node = test_node_new();
    xid_judge(node->ctx, (struct evidence){.device = "0000:1a:00.0", .code = 154, .echo = true},
              "");
    assert_found(node, &(struct example){"NVML's event", ""});
    test_node_free(node);
}

TEST(one_jobs_xids_stay_its_own_while_its_neighbours_come_and_go)
{
    struct test_node *node = test_node_new();
    for (const char *const *neighbour = (const char *[]){"8", "9", "10", NULL}; *neighbour;
         neighbour++) {
        job_table_note(&node->state.jobs, "7");
        job_table_note(&node->state.jobs, *neighbour);
        job_table_finish(&node->state.jobs, true, node->ctx.now.steady_ms);
        say(node, XID("31, pid=77, name=a.out"), false);
    }
    assert_found(node, &(struct example){"three of Xid 31", "warning xid 0000:1a:00.0 job;"});
    test_node_free(node);
}

RUN_TESTS(CASE(gpus_of_amd_and_intel), CASE(what_a_job_or_a_built_in_gpu_causes_is_not_critical),
          CASE(nvidia_xids), CASE(fabric_adapters), CASE(drives_arrays_and_file_systems),
          CASE(some_devices_say_nothing_of_the_node), CASE(servers_are_lost_until_they_are_back),
          CASE(stalls_and_oopses), CASE(a_record_is_judged_whole),
          CASE(a_user_cannot_name_a_program_or_a_file_into_a_finding),
          CASE(a_sites_rows_come_first), CASE(a_sites_mistakes_are_named),
          CASE(each_row_is_sound_and_has_its_source),
          CASE(xid_154_from_nvml_has_no_action_to_go_by),
          CASE(one_jobs_xids_stay_its_own_while_its_neighbours_come_and_go))
