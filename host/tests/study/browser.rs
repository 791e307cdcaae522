//! Headless Chromium, driven through its DevTools pipe.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;
use std::{fs, thread};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::needs::{self, Missing};

const PATIENCE: Duration = Duration::from_secs(120);
/// Chromium reads commands from descriptor 3, and answers on 4.
const WITH_PIPE: &str = r#"exec "$0" "$@" 3<&0 4>&1 </dev/null >/dev/null"#;
const FLAGS: &str = "--headless --remote-debugging-pipe --disable-gpu --disable-quic --no-first-run --disable-sync \
    --disable-background-networking --disable-component-update --hide-scrollbars";

/// Chromium or Chrome on `PATH`.
pub fn find() -> Result<PathBuf, Missing> {
    let names = ["chromium", "chromium-browser", "google-chrome"];
    let found = names.iter().find_map(|name| needs::program(name).ok());
    found.ok_or_else(|| Missing::Optional("Chromium is not on PATH".into()))
}

/// A browser with one tab.
pub struct Browser {
    child: Child,
    messages: Receiver<Value>,
    session: Option<Value>,
    /// What the tab has reported without being asked.
    events: Vec<Value>,
    loads: u32,
    _profile: TempDir,
}

impl Browser {
    /// Starts it, with an empty tab.
    pub fn start(program: &Path) -> Self {
        let profile = tempfile::tempdir().unwrap();
        let is_root = profile.path().metadata().unwrap().uid() == 0;
        let mut child = Command::new("sh")
            .args(["-c", WITH_PIPE])
            .arg(program)
            .args(FLAGS.split_whitespace())
            .args(is_root.then_some("--no-sandbox"))
            .arg(format!("--user-data-dir={}", profile.path().display()))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let (sender, messages) = mpsc::channel();
        let output = BufReader::new(child.stdout.take().unwrap());
        thread::spawn(move || {
            let mut texts = output.split(0).map_while(Result::ok);
            texts.all(|text| sender.send(serde_json::from_slice(&text).unwrap()).is_ok())
        });
        let mut browser = Self { child, messages, session: None, events: Vec::new(), loads: 0, _profile: profile };
        let tab = browser.call("Target.createTarget", json!({ "url": "about:blank" }));
        let attach = json!({ "targetId": tab["targetId"], "flatten": true });
        browser.session = Some(browser.call("Target.attachToTarget", attach)["sessionId"].take());
        for domain in ["Page", "Network", "Runtime", "Log"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser
    }

    /// Shows the page in `file` on a wide screen, with nothing left of what an earlier test did.
    pub fn open(&mut self, file: &Path) {
        self.call("Emulation.setScriptExecutionDisabled", json!({ "value": false }));
        self.screen(1280, "light");
        self.load(file);
    }

    /// Loads `file`, and forgets earlier events.
    pub fn load(&mut self, file: &Path) {
        self.events.clear();
        // The same address again would be a reload, which keeps the reader's place.
        self.loads += 1;
        self.go("Page.navigate", json!({ "url": format!("file://{}?{}", file.display(), self.loads) }));
    }

    /// Sends a command that leaves the page, and waits for the next one, whether that is loaded or restored.
    pub fn go(&mut self, method: &str, params: Value) {
        let start = self.events.len();
        self.call(method, params);
        let has_arrived = |event: &Value| {
            event["method"] == "Page.loadEventFired" || event["params"]["type"] == "BackForwardCacheRestore"
        };
        while !self.events[start..].iter().any(has_arrived) {
            let event = self.receive();
            self.events.push(event);
        }
    }

    /// Clicks the first element that `selector` finds, and lets the page answer.
    pub fn click(&mut self, selector: &str) {
        self.eval(&format!("all({})[0].click()", json!(selector)));
        self.settle();
    }

    /// Clicks with the mouse in the middle of that element, and so on whatever the reader would hit there.
    pub fn tap(&mut self, selector: &str) {
        let middle = "({ x: (box.left + box.right) / 2, y: (box.top + box.bottom) / 2 })";
        let at = self.eval(&format!("const box = all({})[0].getBoundingClientRect(); {middle}", json!(selector)));
        for kind in ["mousePressed", "mouseReleased"] {
            let event = json!({ "type": kind, "x": at["x"], "y": at["y"], "button": "left", "clickCount": 1 });
            self.call("Input.dispatchMouseEvent", event);
        }
    }

    /// Gives the first pickers that `selector` finds these values, one each.
    pub fn pick(&mut self, selector: &str, values: &[&str]) {
        self.eval(&format!(
            "all('{selector}').slice(0, {}).forEach((picker, index) => {{
                picker.value = {}[index];
                picker.dispatchEvent(new Event('change', {{ bubbles: true }}));
            }})",
            values.len(),
            json!(values)
        ));
    }

    /// Waits until the page has been drawn once more.
    pub fn settle(&mut self) {
        self.eval("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))");
    }

    /// Sends a command, and waits for its result.
    pub fn call(&mut self, method: &str, params: Value) -> Value {
        let mut command = json!({ "id": 1, "method": method, "params": params });
        if let Some(session) = &self.session {
            command["sessionId"] = session.clone();
        }
        write!(self.child.stdin.as_ref().unwrap(), "{command}\0").unwrap();
        loop {
            let mut message = self.receive();
            if message["id"] == 1 {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
            self.events.push(message);
        }
    }

    fn receive(&self) -> Value {
        let message = self.messages.recv_timeout(PATIENCE);
        message.expect("Chromium has stopped answering")
    }

    /// The parameters of each event of this name so far.
    pub fn events(&self, method: &str) -> Vec<&Value> {
        let named = self.events.iter().filter(|event| event["method"] == method);
        named.map(|event| &event["params"]).collect()
    }

    /// The value of some JavaScript, in which `all(selector)` is an array of elements. A promise is waited for.
    pub fn eval(&mut self, script: &str) -> Value {
        let expression = format!("{{ const all = (s) => [...document.querySelectorAll(s)]; {script} }}");
        let mut answer = self
            .call("Runtime.evaluate", json!({ "expression": expression, "returnByValue": true, "awaitPromise": true }));
        assert!(answer["exceptionDetails"].is_null(), "{script}: {answer}");
        answer["result"]["value"].take()
    }

    /// The text of each element that `selector` finds and that the reader can see.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let script = format!("all({}).filter((e) => e.checkVisibility()).map((e) => e.textContent)", json!(selector));
        serde_json::from_value(self.eval(&script)).unwrap()
    }

    /// Sets the width in CSS pixels, and the colour scheme.
    pub fn screen(&mut self, width: u32, scheme: &str) {
        let metrics = json!({ "width": width, "height": 900, "deviceScaleFactor": 1, "mobile": width < 600 });
        self.call("Emulation.setDeviceMetricsOverride", metrics);
        let features = json!([{ "name": "prefers-color-scheme", "value": scheme }]);
        self.call("Emulation.setEmulatedMedia", json!({ "features": features }));
    }

    /// Presses a key: `Tab`, `Shift+Tab`, `Enter` or `ArrowDown`.
    pub fn press(&mut self, key: &str) {
        let (modifiers, key) = key.strip_prefix("Shift+").map_or((0, key), |key| (8, key));
        let (code, text) = match key {
            "Tab" => (9, ""),
            "Enter" => (13, "\r"),
            "ArrowDown" => (40, ""),
            _ => panic!("no code for {key}"),
        };
        for kind in ["keyDown", "keyUp"] {
            let event = json!({ "type": kind, "key": key, "windowsVirtualKeyCode": code, "text": text, "modifiers": modifiers });
            self.call("Input.dispatchKeyEvent", event);
        }
    }

    /// Keeps a picture of the whole page in `target/tmp/study`, for people to look at.
    pub fn screenshot(&mut self, name: &str) {
        let shot = self.call("Page.captureScreenshot", json!({ "captureBeyondViewport": true }));
        let png = BASE64_STANDARD.decode(shot["data"].as_str().unwrap());
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("study");
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join(format!("{name}.png")), png.unwrap()).unwrap();
    }
}

impl Drop for Browser {
    /// Chromium exits when its pipe closes, and takes its own children with it.
    fn drop(&mut self) {
        drop(self.child.stdin.take());
        while self.messages.recv_timeout(Duration::from_secs(10)).is_ok() {}
        let _ = (self.child.kill(), self.child.wait());
    }
}
