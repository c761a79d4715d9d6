//! Links between pages.

use std::fs;
use std::path::{Path, PathBuf};

use crate::harness::checkout;

fn pages_under(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let paths = paths.flat_map(|path| if path.is_dir() { pages_under(&path) } else { vec![path] });
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "md")).collect()
}

fn prose(page: &Path) -> String {
    fs::read_to_string(page).unwrap().split("```").step_by(2).collect()
}

fn relative_links(page: &Path) -> Vec<String> {
    let prose = prose(page);
    let targets = prose.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
    targets.filter(|target| !target.contains("://")).map(str::to_owned).collect()
}

/// As GitHub makes them of headings.
fn anchors(page: &Path) -> Vec<String> {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|letter: char| !letter.is_alphanumeric() && !"-_".contains(letter), "")
    };
    prose(page).lines().filter(|line| line.starts_with('#')).map(anchor).collect()
}

#[test]
fn every_relative_link_leads_somewhere() {
    let folders = ["docs", "specs", "examples"].into_iter().flat_map(|folder| pages_under(&checkout(folder)));
    let mut broken = Vec::new();
    for page in folders.chain([checkout("README.md")]) {
        for link in relative_links(&page) {
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            if !target.exists() || !(anchor.is_empty() || anchors(&target).iter().any(|known| known == anchor)) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_readme_lists_every_page_of_the_manual() {
    let listed: Vec<PathBuf> = relative_links(&checkout("README.md")).iter().map(|link| checkout(link)).collect();
    let missing: Vec<_> = pages_under(&checkout("docs")).into_iter().filter(|page| !listed.contains(page)).collect();
    assert!(missing.is_empty(), "{missing:#?}");
}

#[test]
fn every_alert_has_its_advice() {
    let rules = fs::read_to_string(checkout("examples/prometheus/alerts.yml")).unwrap();
    let alerts: Vec<String> =
        rules.lines().filter_map(|line| Some(line.split_once("- alert: ")?.1.to_lowercase())).collect();
    let mut sections = anchors(&checkout("docs/operating.md"));
    sections.retain(|section| section.starts_with("lockstep"));
    assert_eq!(sections, alerts);
}
