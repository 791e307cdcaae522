//! `launchfit run`, with a mock driver everywhere and with the real one where there is a GPU.
//!
//! `LAUNCHFIT_BIN` names the command, where it is not the one that cargo has built.

#[path = "../../../watch/tests/support/mock.rs"]
mod mock;
#[path = "../../../../tests/support/needs.rs"]
mod needs;
#[path = "../../../watch/tests/support/ptx.rs"]
mod ptx;

mod capture;
mod cupti;
mod frameworks;
mod launches;
mod process;
mod recompiled;
mod replay;
mod rig;

use std::process::ExitCode;
use std::sync::Arc;

use libtest_mimic::{Arguments, Trial};

use rig::Rig;

type Case = (&'static str, fn(&Rig));

macro_rules! cases {
    ($($case:path),* $(,)?) => { &[$((stringify!($case), $case)),*] };
}

const ON_BOTH: &[Case] = cases![
    launches::explains_a_failure_before_the_program_goes_on,
    launches::sees_every_launch_call,
    launches::says_nothing_of_launches_that_succeed,
    launches::counts_repeats_across_threads_and_processes,
    launches::names_each_cause,
    launches::names_the_heap_and_the_stack_reservation,
    launches::leaves_a_capture_intact,
    launches::finds_the_node_that_keeps_a_graph_from_instantiating,
    launches::finds_a_node_in_the_body_of_a_conditional,
    launches::summarises_and_reports,
    launches::tells_a_new_kernel_from_an_unloaded_one,
    launches::keeps_counts_through_a_crash,
    process::a_process_that_outlives_launchfit_runs_on,
];
const ON_MOCK: &[Case] = cases![
    launches::judges_each_device_by_its_own_limits,
    launches::keeps_errno_and_escapes_names,
    launches::sees_what_an_old_runtime_refuses_itself,
    launches::tells_apart_the_kernels_that_a_runtime_refuses,
    launches::judges_a_launch_in_the_context_of_its_stream,
    launches::a_launch_can_override_the_shared_memory_mode,
    capture::saves_a_launch_and_all_that_it_leads_to,
    capture::chooses_the_first_failure_or_the_named_launch,
    capture::refuses_by_name_and_keeps_the_old_file,
    capture::a_stored_capture_opens_whole_or_not_at_all,
    replay::judges_each_step_and_outlives_a_fault,
    replay::a_kernel_that_writes_nothing_is_unchecked,
    replay::refuses_what_does_not_suit_the_capture,
    cupti::shares_it_or_names_who_holds_it,
    process::a_stopped_launchfit_delays_the_program_only_once,
    process::a_request_to_stop_reaches_the_program,
    process::a_report_replaces_only_a_report,
    launches::replays_launches_on_other_gpus,
    launches::reports_the_largest_cooperative_grid,
    launches::diff_reads_the_report,
    launches::reports_a_null_kernel,
    launches::the_manual_shows_real_output,
    cupti::runs_on_without_it,
    cupti::runs_on_when_it_is_taken_or_broken,
    cupti::finds_it_beside_the_command,
    cupti::finds_it_wherever_it_is_installed,
    process::passes_on_streams_arguments_and_status,
    process::dies_of_the_programs_signal,
    process::passes_signals_on,
    process::a_signal_to_the_group_arrives_once,
    process::leaves_ignored_and_blocked_signals_as_they_were,
    process::takes_the_program_with_it_when_killed,
    process::leaves_an_injection_path_alone,
    process::unpacks_in_private_and_cleans_up,
    process::refuses_bad_usage_before_running,
];
const ON_GPU: &[Case] = cases![launches::says_when_an_earlier_kernel_is_at_fault];

fn main() -> ExitCode {
    let mock = Arc::new(Rig::with_mock());
    let mut trials = Vec::new();
    for &(name, case) in ON_BOTH.iter().chain(ON_MOCK) {
        let mock = Arc::clone(&mock);
        trials.push(Trial::test(format!("mock::{name}"), move || {
            case(&mock);
            Ok(())
        }));
    }
    for &(name, case) in ON_BOTH.iter().chain(ON_GPU) {
        let mock = Arc::clone(&mock);
        trials.push(needs::test(
            format!("gpu::{name}"),
            move || mock.on_gpu(),
            move |gpu| {
                case(&gpu);
                Ok(())
            },
        ));
    }
    trials.extend(frameworks::trials(&mock));
    trials.extend(recompiled::trials(&mock));
    let mut arguments = Arguments::from_args();
    // One case fills the device's memory.
    arguments.test_threads.get_or_insert(1);
    libtest_mimic::run(&arguments, trials).exit_code()
}
