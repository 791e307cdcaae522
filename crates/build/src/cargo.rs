//! Runs Cargo for the GPU, so that each crate leaves its unoptimised IR. There is no linker to install.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde::{Deserialize, Serialize};

use crate::arch::Target;
use crate::options::Compile;
use crate::toolchain::Toolchain;
use crate::{Error, Profile, cache};

pub(crate) const TARGET: &str = "nvptx64-nvidia-cuda";
/// Every build has this Cargo profile, so that all share the macros and build scripts. Cargo keeps apart what it compiles for
/// the GPU with different flags, unless one of them is `--remap-path-prefix`.
const PROFILE: &str = "gpu";
/// What a kernel crate gets without asking, for `asm!` and for entry points written by hand.
const FEATURES: [&str; 2] = ["abi_ptx", "asm_experimental_arch"];

pub(crate) struct Cargo<'a> {
    pub toolchain: &'a Toolchain,
    pub crate_dir: &'a Path,
    pub settings: &'a Compile,
    pub target: &'a Target,
    /// Its target directory.
    pub dir: &'a Path,
}

/// The bitcode of the user's crates.
#[derive(Default)]
pub(crate) struct Built {
    /// The kernel crate is first.
    pub crates: Vec<PathBuf>,
    pub sources: Sources,
}

/// The user's files and environment variables that went into a module, and what rustc said of them.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Sources {
    pub files: Vec<PathBuf>,
    pub variables: BTreeSet<String>,
    pub warnings: Vec<String>,
}

/// A line of Cargo's output.
#[derive(Deserialize)]
struct Message {
    package_id: String,
    #[serde(default)]
    manifest_path: PathBuf,
    /// Of a build script that has run.
    out_dir: Option<PathBuf>,
    #[serde(default)]
    filenames: Vec<PathBuf>,
    message: Option<Diagnostic>,
}

#[derive(Deserialize)]
struct Diagnostic {
    level: String,
    rendered: String,
}

impl Cargo<'_> {
    /// For every crate, `core` too.
    pub(crate) const FLAGS: &'static [&'static str] = &[
        "--emit=llvm-bc",
        "-Ccodegen-units=1",
        // LLVM must not optimise until it knows which functions hold a barrier.
        "-Cno-prepopulate-passes",
        // The first would copy a barrier into both arms of a branch, and the second compile in a static that the host writes.
        "-Zmir-enable-passes=-JumpThreading,-GVN",
        // The lowering finds the functions that it replaces by name, so they must still be there.
        "-Zinline-mir=no",
        "-Zcross-crate-inline-threshold=never",
        "-Csymbol-mangling-version=v0",
        // Code in rust-cuda's style holds `&mut` to shared memory across a barrier, while other threads write it.
        "-Zmutable-noalias=no",
        // Errors need lines even when the PTX has none.
        "-Cdebuginfo=line-directives-only",
        "-Zcrate-attr=no_std",
        // A dependency may also be a `cdylib`, which nothing reads.
        "-Clinker=true",
        "-Aexplicit_builtin_cfgs_in_flags",
    ];

    /// Compiles the kernel crate and its dependencies against the standard library in `sysroot`.
    pub(crate) fn compile(&self, sysroot: &Path) -> Result<Built, Error> {
        // Every build of a crate lists its sources in the same file.
        let _lock = cache::lock(&self.dir.join(format!("{PROFILE}.lock")))?;
        let result = self.run(sysroot, &FEATURES);
        // It is an error to enable a feature twice.
        let Err(Error::Compile(errors)) = &result else {
            return result;
        };
        let is_missing =
            |feature: &&str| !errors.contains(&format!("the feature `{feature}` has already been enabled"));
        let missing: Vec<&str> = FEATURES.into_iter().filter(is_missing).collect();
        if missing.len() < FEATURES.len() { self.run(sysroot, &missing) } else { result }
    }

    /// Compiles `core` and `alloc` for the empty package in `package`, and gives their libraries and their bitcode.
    pub(crate) fn compile_standard(&self, package: &Path) -> Result<Vec<PathBuf>, Error> {
        let library = &self.toolchain.library;
        let mut cargo = self.command(vec![format!("--remap-path-prefix={}=/rustc/library", library.display())]);
        cargo.args(["-Zbuild-std=core,alloc", "--manifest-path"]).arg(package.join("Cargo.toml"));
        cargo.env("RUSTC_BOOTSTRAP", "1").env("__CARGO_TESTS_ONLY_SRC_ROOT", library);
        if self.settings.cargo_arguments.iter().any(|argument| argument == "--offline" || argument == "--frozen") {
            cargo.arg("--offline");
        }
        let mut files = Vec::new();
        for message in messages(cargo)?.into_iter().filter(|message| message.manifest_path.starts_with(library)) {
            if let Some(bitcode) = message.filenames.iter().find_map(|file| self.bitcode_beside(file)) {
                files.extend(message.filenames.into_iter().chain([bitcode]));
            }
        }
        Ok(files)
    }

    fn run(&self, sysroot: &Path, features: &[&str]) -> Result<Built, Error> {
        let messages = messages(self.kernel_command(sysroot, features))?;
        let (mut built, mut files) = (Built::default(), BTreeSet::new());
        // The attributes that the flags add are not the user's to fix.
        let warnings = diagnostics(&messages, |said| is_warning(said) && !said.rendered.contains("<crate attribute>"));
        built.sources.warnings = warnings.collect();
        for message in &messages {
            if let Some(out_dir) = &message.out_dir {
                let printed = read(&out_dir.with_file_name("output"))?;
                let named = printed.lines().filter_map(|line| line.split_once(":rerun-if-env-changed="));
                built.sources.variables.extend(named.map(|(_, name)| name.to_owned()));
                continue;
            }
            if message.package_id.starts_with("path+") {
                files.insert(message.manifest_path.clone());
            }
            for list in message.filenames.iter().filter_map(|file| dependency_list(file)) {
                built.sources.variables.extend(variables(&read(&list)?));
            }
            let Some(bitcode) = message.filenames.iter().find_map(|file| self.bitcode_beside(file)) else {
                continue;
            };
            if message.manifest_path == self.crate_dir.join("Cargo.toml") {
                files.extend(prerequisites(&read(&message.filenames[0].with_extension("d"))?));
                built.crates.insert(0, bitcode);
            } else {
                built.crates.push(bitcode);
            }
        }
        if built.crates.is_empty() {
            return Err(Error::NoKernel(self.crate_dir.to_owned()));
        }
        // Cargo lists crates as they finish, and their order shows in the PTX.
        built.crates[1..].sort();
        if let Some(workspace) = self.crate_dir.ancestors().find(|dir| dir.join("Cargo.lock").is_file()) {
            files.extend([workspace.join("Cargo.lock"), workspace.join("Cargo.toml")]);
        }
        let own = |path: &PathBuf| !path.starts_with(self.dir);
        built.sources.files = files.into_iter().filter(own).collect();
        Ok(built)
    }

    /// `NAME.bc` for the GPU's `deps/libNAME.rmeta` or `.rlib`.
    fn bitcode_beside(&self, file: &Path) -> Option<PathBuf> {
        let name = file.file_stem()?.to_str()?.strip_prefix("lib")?;
        let bitcode = file.with_file_name(format!("{name}.bc"));
        (file.starts_with(self.dir.join(TARGET)) && bitcode.is_file()).then_some(bitcode)
    }

    fn kernel_command(&self, sysroot: &Path, features: &[&str]) -> Command {
        let known: Vec<String> = Target::all_features().map(|feature| format!("{feature:?}")).collect();
        let mut flags = vec![
            format!("--sysroot={}", sysroot.display()),
            format!("-Ctarget-cpu={}", self.target.cpu),
            format!("--check-cfg=cfg(target_feature, values({}))", known.join(",")),
        ];
        flags.extend(self.target.features.iter().map(|feature| format!("--cfg=target_feature={feature:?}")));
        let mut cargo = self.command(flags);
        cargo.args(&self.settings.cargo_arguments);

        // These reach the kernel crate alone, so its dependencies are compiled once for all its modules.
        cargo.arg("--").args(features.iter().map(|feature| format!("-Zcrate-attr=feature({feature})")));
        // Cargo knows a package by its name and its path within its workspace, so it would take the bitcode of another workspace's
        // package for this one's. This flag keeps their files apart, and changes no symbol.
        cargo.arg(format!("--check-cfg=cfg(launchfit_{:x})", cache::hash(self.crate_dir)));
        for (key, value) in &self.settings.cfgs {
            cargo.args([format!("--cfg={key}={value:?}"), format!("--check-cfg=cfg({key}, values(any()))")]);
        }
        cargo
    }

    /// `cargo rustc`, with these flags for every crate of the GPU's.
    fn command(&self, mut flags: Vec<String>) -> Command {
        let mut cargo = Command::new(&self.toolchain.cargo);
        cargo.current_dir(self.crate_dir).args(["rustc", "--lib", "--crate-type=rlib", "--target", TARGET]);
        cargo.args(["--message-format=json", "--profile", PROFILE, "--target-dir"]).arg(self.dir);
        let keys = "inherits='release' debug=false strip=false lto='off' panic='abort' incremental=false";
        cargo.args(keys.split(' ').map(|key| format!("--config=profile.{PROFILE}.{key}")));
        // The target and the flags are unstable. This unlocks them for rustc alone, so that a `build-std` in the user's
        // settings stays without effect.
        cargo.arg("--config=env.RUSTC_BOOTSTRAP='1'").env_remove("RUSTC_BOOTSTRAP");

        // What the outer Cargo set for the host, such as clippy as the compiler, must not reach the GPU's build.
        for (name, _) in env::vars_os() {
            let text = name.to_string_lossy();
            let outer = ["CARGO_FEATURE_", "CARGO_CFG_", "CARGO_PROFILE_", "CARGO_BUILD_", "RUSTC_WORKSPACE_WRAPPER"];
            if outer.iter().any(|prefix| text.starts_with(prefix)) {
                cargo.env_remove(&name);
            }
        }
        // These come after all that Cargo takes from the workspace's profiles, even from one for a single package.
        let (opt_level, checks) = if self.settings.profile == Profile::Debug { (0, true) } else { (3, false) };
        flags.extend([
            format!("-Copt-level={opt_level}"),
            format!("-Cdebug-assertions={checks}"),
            format!("-Coverflow-checks={checks}"),
        ]);
        flags.extend(Self::FLAGS.iter().map(|&flag| flag.to_owned()));
        cargo.env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f")).env("CARGO_BUILD_BUILD_DIR", self.dir);
        cargo
    }
}

/// Runs Cargo, and gives what it reports of a build that succeeds.
fn messages(mut cargo: Command) -> Result<Vec<Message>, Error> {
    let output = cargo.output().map_err(Error::io("run", cargo.get_program()))?;
    let lines = output.stdout.split(|&byte| byte == b'\n');
    let messages: Vec<Message> = lines.filter_map(|line| serde_json::from_slice(line).ok()).collect();
    if output.status.success() {
        return Ok(messages);
    }
    let errors: String = diagnostics(&messages, |said| !is_warning(said)).collect();
    let is_progress = |line: &&str| line.starts_with(' ') && line.trim_start().starts_with("Compiling ");
    let rest = String::from_utf8_lossy(&output.stderr);
    let rest: Vec<&str> = rest.lines().filter(|line| !is_progress(line)).collect();
    Err(Error::Compile(errors + &rest.join("\n")))
}

fn diagnostics(messages: &[Message], wanted: fn(&Diagnostic) -> bool) -> impl Iterator<Item = String> {
    let said = messages.iter().filter_map(|message| message.message.as_ref());
    said.filter(move |said| wanted(said)).map(|said| said.rendered.clone())
}

fn is_warning(diagnostic: &Diagnostic) -> bool {
    diagnostic.level == "warning"
}

fn read(path: &Path) -> Result<String, Error> {
    Ok(String::from_utf8_lossy(&fs::read(path).map_err(Error::io("read", path))?).into_owned())
}

/// Where rustc listed what went into a library, a macro or a build script.
fn dependency_list(file: &Path) -> Option<PathBuf> {
    match file.file_stem()?.to_str()?.strip_prefix("lib") {
        Some(name) => Some(file.with_file_name(format!("{name}.d"))).filter(|list| list.is_file()),
        None => file
            .parent()?
            .read_dir()
            .ok()?
            .flatten()
            .map(|it| it.path())
            .find(|it| it.extension() == Some("d".as_ref())),
    }
}

/// The names that rustc lists for `env!` and `option_env!`, among a crate's dependencies.
fn variables(list: &str) -> impl Iterator<Item = String> {
    list.lines().filter_map(|line| Some(line.strip_prefix("# env-dep:")?.split('=').next()?.to_owned()))
}

/// The files after the colon of a Makefile rule, in which `\ ` is a space within a name.
fn prerequisites(rule: &str) -> Vec<PathBuf> {
    let files = rule.lines().next().and_then(|line| line.split_once(": ")).map_or("", |(_, files)| files);
    let names = files.replace("\\ ", "\0");
    names.split(' ').filter(|name| !name.is_empty()).map(|name| name.replace('\0', " ").into()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_names_with_spaces() {
        let files = prerequisites("/my\\ project/libk.a: /my\\ project/src/lib.rs /device/lib.rs\n");
        assert_eq!(files, [Path::new("/my project/src/lib.rs"), Path::new("/device/lib.rs")]);
    }
}
