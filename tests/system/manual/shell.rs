//! A reader's shell. The one liberty that it takes is to replace the manual's ports with free ones.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use inlockstep_sandbox::{Port, Scratch};
use rustix::process::{Pid, Signal, kill_process};

use super::transcript::{Entry, shows, with_any_more_members};
use crate::harness::{binary, checkout, eventually};

pub struct Shell {
    bash: Child,
    ports: [(&'static str, Port); 3],
    home: Scratch,
    outputs: Scratch,
    typed: usize,
}

impl Shell {
    pub fn start() -> Self {
        let ports = ["7420", "4222", "7421"].map(|port| (port, Port::claim().unwrap()));
        let (home, outputs) = (Scratch::new("reader").unwrap(), Scratch::new("output").unwrap());
        let path = format!("{}:{}:/usr/sbin", binary().parent().unwrap().display(), std::env::var("PATH").unwrap());
        let mut bash = Command::new("bash");
        bash.current_dir(home.path()).stdin(Stdio::piped()).env("PATH", path).env("no_proxy", "*");
        bash.env("LOCKSTEP_URL", format!("http://{}", ports[0].1.address()));
        bash.env("EXAMPLES", checkout("examples"));
        // With no terminal, curl would add its progress meter to the output.
        fs::write(outputs.path().join(".curlrc"), "no-progress-meter").unwrap();
        bash.env("CURL_HOME", outputs.path());
        let mut shell = Self { bash: bash.spawn().unwrap(), ports, home, outputs, typed: 0 };
        // The shell ends when its input does, however this process ends.
        shell.write("trap 'kill -9 $(jobs -p) 2>/dev/null' EXIT");
        shell
    }

    pub fn export(&mut self, variable: &str, value: &str) {
        self.write(&format!("export {variable}='{value}'"));
    }

    pub async fn enter(&mut self, entry: &Entry) {
        self.enter_until(entry, |shown, printed, _| shows(shown, printed)).await;
    }

    /// Since that page was written, JSON may have gained members, and `lockstep` may have other words for people.
    pub async fn enter_from_a_release(&mut self, entry: &Entry) {
        let is_for_people = entry.command.starts_with("lockstep ") && !entry.command.contains(['&', '|']);
        self.enter_until(entry, |shown, printed, has_succeeded| {
            shows(shown, printed) || shows(&with_any_more_members(shown), printed) || is_for_people && has_succeeded
        })
        .await;
    }

    async fn enter_until(&mut self, entry: &Entry, is_right: impl Fn(&str, &str, bool) -> bool) {
        let (command, shown) = (self.on_free_ports(&entry.command), self.on_free_ports(&entry.shown));
        let mut output = self.run(&command).await;
        // A reader takes seconds between commands, in which the services catch up. So a look may be repeated.
        let only_looks =
            command.starts_with("lockstep status") || command.contains("/metrics") || command.contains("SELECT");
        let complaint = |printed: &str| format!("$ {command}\n{printed}\nbut the page shows\n{shown}");
        eventually("the output is as shown", async || {
            let printed = fs::read_to_string(&output).unwrap();
            let status = fs::read_to_string(output.with_extension("done")).unwrap();
            if is_right(&shown, &printed, status == "0\n") {
                return Ok(());
            }
            assert!(only_looks || command.ends_with('&'), "{}", complaint(&printed));
            if only_looks {
                output = self.run(&command).await;
            }
            Err(complaint(&printed))
        })
        .await;

        let configuration = self.home.path().join("lockstep.toml");
        if command.starts_with("lockstep init") {
            fs::write(&configuration, self.on_free_ports(&fs::read_to_string(&configuration).unwrap())).unwrap();
        }
    }

    /// Waits for the prompt, and gives the file that has the command's output.
    async fn run(&mut self, command: &str) -> PathBuf {
        self.typed += 1;
        let output = self.outputs.path().join(self.typed.to_string());
        let prompt = output.with_extension("done");
        // The braces keep the shell's own notes on jobs out of the output.
        self.write(&format!("exec 2>/dev/null; {{ {command}\n}} </dev/null >{output:?} 2>&1; echo $? >{prompt:?}"));
        eventually(&format!("`{command}` ends"), async || {
            let has_ended = fs::read(&prompt).is_ok_and(|status| !status.is_empty());
            has_ended.then_some(()).ok_or_else(|| fs::read_to_string(&output).unwrap_or_default())
        })
        .await;
        output
    }

    fn write(&mut self, line: &str) {
        writeln!(self.bash.stdin.as_ref().unwrap(), "{line}").unwrap();
    }

    fn on_free_ports(&self, text: &str) -> String {
        // Through a mark, because one free port's digits may contain another default.
        let marked =
            self.ports.iter().fold(text.to_owned(), |text, (port, _)| text.replace(port, &format!("<{port}>")));
        self.ports
            .iter()
            .fold(marked, |text, (port, free)| text.replace(&format!("<{port}>"), &free.address().port().to_string()))
    }
}

impl Drop for Shell {
    fn drop(&mut self) {
        // The signal ends it also while a command hangs.
        let _ = kill_process(Pid::from_child(&self.bash), Signal::TERM);
        let _ = self.bash.wait();
    }
}
