//! `launchfit fit`, against the real compilers. Each promise is checked by building what it says to build.

mod blocks;
mod cuda;
#[path = "../../../../tests/support/needs.rs"]
mod needs;
mod others;
mod project;

use libtest_mimic::{Arguments, Failed, Trial};

use project::Project;

type Test = fn(&Project) -> Result<(), Failed>;

fn main() {
    let with_tools: [(&str, Test); 18] = [
        ("a_patch_spares_what_this_build_does_not_show", blocks::a_patch_spares_what_this_build_does_not_show),
        ("shared_memory_leaves_a_new_block_unknown", blocks::shared_memory_leaves_a_new_block_unknown),
        ("the_source_says_which_block_it_is_for", blocks::the_source_says_which_block_it_is_for),
        (
            "a_goal_keeps_the_bound_and_spares_other_instances",
            blocks::a_goal_keeps_the_bound_and_spares_other_instances,
        ),
        ("what_makes_another_kernel_worse_is_not_applied", blocks::what_makes_another_kernel_worse_is_not_applied),
        (
            "a_file_of_rust_kernels_is_built_as_its_script_built_it",
            blocks::a_file_of_rust_kernels_is_built_as_its_script_built_it,
        ),
        ("a_database_is_used_or_named", cuda::a_database_is_used_or_named),
        ("an_interrupt_leaves_nothing", cuda::an_interrupt_leaves_nothing),
        ("a_patch_to_a_header_gives_the_figures_shown", cuda::a_patch_to_a_header_gives_the_figures_shown),
        ("a_debug_build_from_compile_commands", cuda::a_debug_build_from_compile_commands),
        ("what_cannot_fit_says_what_holds_it", cuda::what_cannot_fit_says_what_holds_it),
        ("a_change_of_behaviour_is_no_plain_ok", cuda::a_change_of_behaviour_is_no_plain_ok),
        ("a_flag_takes_out_what_no_edit_reaches", cuda::a_flag_takes_out_what_no_edit_reaches),
        ("what_needs_no_search_is_explained", others::what_needs_no_search_is_explained),
        ("compiled_code_gets_less_and_no_patch", others::compiled_code_gets_less_and_no_patch),
        ("a_rust_crate_keeps_its_checks_by_default", others::a_rust_crate_keeps_its_checks_by_default),
        ("a_macros_kernel_in_two_crates", others::a_macros_kernel_in_two_crates),
        ("a_search_that_is_cut_short_is_unknown", others::a_search_that_is_cut_short_is_unknown),
    ];
    let tools = || ["nvcc", "ptxas", "nvdisasm", "git"].into_iter().try_for_each(|tool| needs::program(tool).map(drop));
    let mut trials =
        Vec::from(with_tools.map(|(name, test)| needs::test(name, tools, move |()| test(&Project::new()?))));
    trials.push(Trial::test("bad_input_names_its_cause", || others::bad_input_names_its_cause(&Project::new()?)));
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
