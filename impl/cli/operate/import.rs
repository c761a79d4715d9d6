//! `lockstep records import`.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::iter;
use std::path::PathBuf;

use anyhow::{Context, anyhow, bail};
use encoding_rs_io::DecodeReaderBytesBuilder;
use indicatif::{ProgressBar, ProgressStyle};
use inlockstep_input::{JsonObject, decode, json_text};
use inlockstep_protocol::{Json, Key, Name};
use reqwest::Method;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::client::{Client, Failure, Request};
use crate::output::outln;

const BATCH_ITEMS: usize = 1000;
const BATCH_BYTES: usize = 1 << 20;
/// So much of the file is sorted at a time.
const RUN_ITEMS: usize = 500_000;
const RUN_BYTES: usize = 64 << 20;
/// Well above the limit on a value, since spacing and escapes multiply the bytes.
const LONGEST_LINE: u64 = 2 << 20;

#[derive(clap::Args)]
pub(super) struct Import {
    /// The collection
    collection: Name,
    /// JSON Lines: one object a line, which becomes a record's value; - for standard input
    file: PathBuf,
    /// The field that holds a record's key; a leading slash makes a JSON Pointer
    #[arg(long, value_name = "FIELD")]
    key: String,
}

#[derive(Serialize)]
struct Batch<'a> {
    items: &'a [Record],
}

#[derive(Serialize)]
struct Record {
    key: Key,
    value: Json,
}

#[derive(Deserialize)]
struct Answer {
    items: Vec<Written>,
}

#[derive(Deserialize)]
struct Written {
    changed: bool,
}

impl Import {
    /// The file is read twice. So a bad line stops it before anything is written, and of a key's lines only the last is
    /// written, which keeps a second run from adding versions.
    pub(super) fn run(&self, client: &Client) -> anyhow::Result<()> {
        let mut file = self.open().with_context(|| format!("cannot read {}", self.file.display()))?;
        let (mut last_lines, mut lines) = (HashMap::new(), 0);
        self.each_record(&mut file, |line, key, _| {
            last_lines.insert(key, line);
            lines += 1;
            Ok(())
        })?;

        let style = ProgressStyle::with_template("{wide_bar} {human_pos}/{human_len} records, {eta} left")?;
        let bar = ProgressBar::new(last_lines.len() as u64).with_style(style);
        let (mut run, mut bytes, mut changed) = (Vec::new(), 0, 0);
        let mut left = last_lines.len();
        self.each_record(&mut file, |line, key, value| {
            if last_lines.get(&key) != Some(&line) {
                return Ok(());
            }
            bytes += key.as_str().len() + value.as_str().len();
            run.push(Record { key, value });
            left -= 1;
            if bytes >= RUN_BYTES || run.len() == RUN_ITEMS || left == 0 {
                changed += self.write(client, &mut run, &bar).map_err(|failure| {
                    failure.with_advice(format_args!(
                        "at least {} records are written; it is safe to run again",
                        bar.position()
                    ))
                })?;
                (run, bytes) = (Vec::new(), 0);
            }
            Ok(())
        })?;
        bar.finish_and_clear();
        anyhow::ensure!(left == 0, "{} has changed during the import; run it again", self.file.display());

        let (records, repeated) = (last_lines.len(), lines - last_lines.len());
        if client.json {
            return Ok(outln!("{}", json!({"records": records, "changed": changed, "repeated": repeated}))?);
        }
        outln!("Imported {records} records into {}, of which {changed} are new or changed.", self.collection)?;
        if repeated > 0 {
            outln!("Left out {repeated} lines whose key comes again on a later line.")?;
        }
        Ok(())
    }

    /// Writes in the order of the keys, so that each commit changes few pages of the store. Says how many were new or changed.
    fn write(&self, client: &Client, run: &mut [Record], bar: &ProgressBar) -> Result<usize, Failure> {
        run.sort_unstable_by(|a, b| a.key.cmp(&b.key));
        let (mut rest, mut changed) = (&*run, 0);
        let requests = iter::from_fn(|| {
            let mut bytes = 0;
            let has_room = |it: &&Record| {
                let has_room = bytes < BATCH_BYTES;
                bytes += it.value.as_str().len();
                has_room
            };
            let count = rest.iter().take(BATCH_ITEMS).take_while(has_room).count();
            let items = rest.split_off(..count).filter(|items| !items.is_empty())?;
            let body = serde_json::to_string(&Batch { items }).expect("records are JSON");
            Some(Request::new(Method::POST, &["records", self.collection.as_str()]).body(body))
        });
        client.send_all(requests, |Answer { items }| {
            changed += items.iter().filter(|item| item.changed).count();
            bar.inc(items.len() as u64);
        })?;
        Ok(changed)
    }

    /// A pipe can be read only once, so it is copied to a file.
    fn open(&self) -> io::Result<File> {
        let mut pipe: Box<dyn Read> = match self.file.to_str() {
            Some("-") => Box::new(io::stdin()),
            _ if self.file.is_file() => return File::open(&self.file),
            _ => Box::new(File::open(&self.file)?),
        };
        let mut copy = tempfile::tempfile()?;
        io::copy(&mut pipe, &mut copy).map(|_| copy)
    }

    fn each_record(
        &self,
        file: &mut File,
        mut visit: impl FnMut(usize, Key, Json) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        file.rewind()?;
        let mut text = BufReader::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file));
        let mut line = Vec::new();
        for number in 1.. {
            line.clear();
            if text.by_ref().take(LONGEST_LINE + 1).read_until(b'\n', &mut line)? == 0 {
                break;
            }
            if !line.trim_ascii().is_empty() {
                let (key, value) =
                    self.record(&line).with_context(|| format!("{}, line {number}", self.file.display()))?;
                visit(number, key, value)?;
            }
        }
        Ok(())
    }

    fn record(&self, line: &[u8]) -> anyhow::Result<(Key, Json)> {
        if line.len() as u64 > LONGEST_LINE {
            bail!("the line is longer than 2 MiB, and the limit on a value is 256 KiB");
        }
        // The error's own line number counts within this one line.
        let plain = |error: inlockstep_input::Error| match error.key() {
            Some(key) => anyhow!("at `{key}`: {}", error.cause()),
            None => anyhow!("{}", error.cause()),
        };
        let text = decode(line).map_err(plain)?;
        let object = JsonObject::parse(&text).map_err(plain)?;
        let key = object.get(&self.key).ok_or_else(|| anyhow!("the object has no `{}`", self.key))?;
        Ok((object.id(&self.key, key).map_err(plain)?, json_text(&text).map_err(plain)?))
    }
}
