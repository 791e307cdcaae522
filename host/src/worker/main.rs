//! The suite's worker: the only one of its programs that links the CUDA driver. `launchfit-suite` starts it.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use launchfit_suite::protocol::{REPLY_MARK, Request};
use serde_json::{Value, to_value};

use crate::session::Session;

mod buffer;
mod cases;
mod compiler;
mod data;
mod device;
mod peer;
mod printed;
mod program;
mod session;
mod timing;

fn main() -> ExitCode {
    let Some(printed) = std::env::args_os().nth(1).map(PathBuf::from).filter(|path| path.is_file()) else {
        eprintln!("error: this is the worker of launchfit-suite: run that instead");
        return ExitCode::from(2);
    };
    let mut session = Session::new(&printed);
    for line in io::stdin().lines().map_while(Result::ok) {
        let reply = match &mut session {
            Ok(session) => answer(session, &line).map_err(|error| format!("{error:#}")),
            Err(error) => Err(format!("{error:#}")),
        };
        let line = format!("{REPLY_MARK}{}\n", serde_json::json!(reply));
        if io::stderr().write_all(line.as_bytes()).is_err() {
            break;
        }
    }
    ExitCode::SUCCESS
}

fn answer(session: &mut Session, request: &str) -> Result<Value> {
    Ok(match serde_json::from_str(request)? {
        Request::Card => to_value(session.device.card()?)?,
        Request::Load(ladder) => to_value(session.load(ladder)?)?,
        Request::Outputs(folder) => to_value(session.write_outputs(&folder)?)?,
        Request::CopyRate => to_value(timing::copy_rate(&session.device)?)?,
        Request::Run(job) => to_value(session.run(&job)?)?,
        Request::RunPeer(job, peer) => to_value(session.run_peer(&job, &peer)?)?,
        Request::Time { job, contenders, launches } => to_value(session.time(&job, &contenders, launches)?)?,
        Request::Tune(job) => to_value(session.tune(&job)?)?,
    })
}
