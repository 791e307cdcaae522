//! Runs Cargo for the GPU, so that each crate leaves its unoptimised IR. There is no linker to install.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde::{Deserialize, Serialize};

use crate::arch::Target;
use crate::options::Compile;
use crate::toolchain::Toolchain;
use crate::{Error, Profile};

const TARGET: &str = "nvptx64-nvidia-cuda";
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

/// The bitcode of every crate.
#[derive(Default)]
pub(crate) struct Built {
    /// The kernel crate is first.
    pub crates: Vec<PathBuf>,
    /// Those of the standard library.
    pub libraries: Vec<PathBuf>,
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

    /// The name of the Cargo profile. Each has its own folder, and its own `core`.
    pub(crate) fn profile(settings: &Compile, target: &Target) -> String {
        format!("{}-{}", if settings.profile == Profile::Debug { "debug" } else { "release" }, target.cpu)
    }

    pub(crate) fn compile(&self) -> Result<Built, Error> {
        let result = self.run(&FEATURES);
        // It is an error to enable a feature twice.
        let Err(Error::Compile(errors)) = &result else {
            return result;
        };
        let is_missing =
            |feature: &&str| !errors.contains(&format!("the feature `{feature}` has already been enabled"));
        let missing: Vec<&str> = FEATURES.into_iter().filter(is_missing).collect();
        if missing.len() < FEATURES.len() { self.run(&missing) } else { result }
    }

    fn run(&self, features: &[&str]) -> Result<Built, Error> {
        let output = self.command(features).output().map_err(Error::io("run", &self.toolchain.cargo))?;
        let lines = output.stdout.split(|&byte| byte == b'\n');
        let messages: Vec<Message> = lines.filter_map(|line| serde_json::from_slice(line).ok()).collect();
        let is_standard = |message: &Message| message.manifest_path.starts_with(&self.toolchain.library);
        let diagnostics = |wanted: fn(&Diagnostic) -> bool| {
            let said = messages.iter().filter_map(|message| Some((message, message.message.as_ref()?)));
            let shown = said.filter(move |(message, said)| wanted(said) && !(is_standard(message) && is_warning(said)));
            shown.map(|(_, said)| said.rendered.clone())
        };
        if !output.status.success() {
            let errors: String = diagnostics(|said| !is_warning(said)).collect();
            let is_progress = |line: &&str| line.starts_with(' ') && line.trim_start().starts_with("Compiling ");
            let rest = String::from_utf8_lossy(&output.stderr);
            let rest: Vec<&str> = rest.lines().filter(|line| !is_progress(line)).collect();
            return Err(Error::Compile(errors + &rest.join("\n")));
        }

        let (mut built, mut files) = (Built::default(), BTreeSet::new());
        // The attributes that the flags add are not the user's to fix.
        let warnings = diagnostics(|said| is_warning(said) && !said.rendered.contains("<crate attribute>"));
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
            for list in
                message.filenames.iter().filter(|_| !is_standard(message)).filter_map(|file| dependency_list(file))
            {
                built.sources.variables.extend(variables(&read(&list)?));
            }
            let Some(bitcode) = message.filenames.iter().find_map(|file| self.bitcode_beside(file)) else {
                continue;
            };
            if is_standard(message) {
                built.libraries.push(bitcode);
                continue;
            }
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
        built.libraries.sort();
        if let Some(workspace) = self.crate_dir.ancestors().find(|dir| dir.join("Cargo.lock").is_file()) {
            files.extend([workspace.join("Cargo.lock"), workspace.join("Cargo.toml")]);
        }
        let own = |path: &PathBuf| !path.starts_with(&self.toolchain.library) && !path.starts_with(self.dir);
        built.sources.files = files.into_iter().filter(own).collect();
        Ok(built)
    }

    /// `NAME.bc` for the GPU's `deps/libNAME.rmeta` or `.rlib`.
    fn bitcode_beside(&self, file: &Path) -> Option<PathBuf> {
        let name = file.file_stem()?.to_str()?.strip_prefix("lib")?;
        let bitcode = file.with_file_name(format!("{name}.bc"));
        (file.starts_with(self.dir.join(TARGET)) && bitcode.is_file()).then_some(bitcode)
    }

    fn command(&self, features: &[&str]) -> Command {
        let Self { toolchain, settings, target, .. } = self;
        let mut cargo = Command::new(&toolchain.cargo);
        cargo.current_dir(self.crate_dir).args(["rustc", "--lib", "--crate-type=rlib", "--target", TARGET]);
        cargo.args(["-Zbuild-std=core,alloc", "--message-format=json", "--target-dir"]).arg(self.dir);

        let profile = Self::profile(settings, target);
        let keys = "inherits='release' debug=false strip=false lto='off' panic='abort' incremental=false";
        cargo.arg(format!("--profile={profile}"));
        cargo.args(keys.split(' ').map(|key| format!("--config=profile.{profile}.{key}")));
        cargo.args(&settings.cargo_arguments);

        // These reach the kernel crate alone, so `core` is compiled once for all modules of a profile.
        cargo.arg("--").args(features.iter().map(|feature| format!("-Zcrate-attr=feature({feature})")));
        for (key, value) in &settings.cfgs {
            cargo.args([format!("--cfg={key}={value:?}"), format!("--check-cfg=cfg({key}, values(any()))")]);
        }

        // What the outer Cargo set for the host, such as clippy as the compiler, must not reach the GPU's build.
        for (name, _) in env::vars_os() {
            let text = name.to_string_lossy();
            let outer = ["CARGO_FEATURE_", "CARGO_CFG_", "CARGO_PROFILE_", "CARGO_BUILD_", "RUSTC_WORKSPACE_WRAPPER"];
            if outer.iter().any(|prefix| text.starts_with(prefix)) {
                cargo.env_remove(&name);
            }
        }
        let known: Vec<String> = Target::all_features().map(|feature| format!("{feature:?}")).collect();
        // These come after all that Cargo takes from the workspace's profiles, even from one for a single package.
        let (opt_level, checks) = if settings.profile == Profile::Debug { (0, true) } else { (3, false) };
        let mut flags = vec![
            format!("-Copt-level={opt_level}"),
            format!("-Cdebug-assertions={checks}"),
            format!("-Coverflow-checks={checks}"),
            format!("-Ctarget-cpu={}", target.cpu),
            format!("--remap-path-prefix={}=/rustc/library", toolchain.library.display()),
            format!("--check-cfg=cfg(target_feature, values({}))", known.join(",")),
        ];
        flags.extend(target.features.iter().map(|feature| format!("--cfg=target_feature={feature:?}")));
        flags.extend(Self::FLAGS.iter().map(|&flag| flag.to_owned()));
        cargo.env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f")).env("CARGO_BUILD_BUILD_DIR", self.dir);
        // The target and these flags are unstable. This unlocks them for this one command.
        cargo.env("RUSTC_BOOTSTRAP", "1").env("__CARGO_TESTS_ONLY_SRC_ROOT", &toolchain.library);
        cargo
    }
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
