//! The manual's examples are run, and its lists are complete.
//!
//! On each page, in order: a `toml` or `csv` block whose first line is `# NAME.toml` or `# NAME.csv`
//! is saved under that name, any other `toml` block with a `model` must be a valid experiment, and
//! each line of a `console` block that begins with `$` must succeed.

use std::fs;
use std::path::{Path, PathBuf};

use crate::{Ended, Folder};

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn pages() -> Vec<(PathBuf, String)> {
    let paths = fs::read_dir(root().join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .chain([root().join("README.md")]);
    paths
        .filter(|path| path.extension().is_some_and(|end| end == "md"))
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect()
}

#[test]
#[ignore = "takes a minute"]
fn the_examples_run() {
    let mut commands = 0;
    for (path, page) in pages() {
        let folder = Folder::with("");
        std::os::unix::fs::symlink(root().join("scripts"), folder.path("scripts")).unwrap();
        for block in page.split("```").skip(1).step_by(2) {
            let (language, body) = block.split_once('\n').unwrap();
            let name = body
                .lines()
                .next()
                .and_then(|line| line.strip_prefix("# "))
                .filter(|name| name.ends_with(&format!(".{language}")));
            if let Some(name) = name {
                folder.write(name, body);
            } else if language == "toml" && body.contains("model =") {
                orderpar::Experiment::from_toml(body)
                    .unwrap_or_else(|error| panic!("{}: {error}", path.display()));
            }
            for command in body
                .lines()
                .filter(|_| language == "console")
                .filter_map(|line| line.strip_prefix("$ "))
            {
                let ended = Ended::of(folder.start_shell(command));
                assert_eq!(ended.code, 0, "{}: {command}: {ended:#?}", path.display());
                commands += 1;
            }
        }
    }
    assert!(commands > 10);
}

#[test]
fn the_links_lead_somewhere() {
    for (path, page) in pages() {
        for target in page
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split([')', '#']).next())
            .filter(|target| !target.contains("://"))
        {
            assert!(path.with_file_name(target).exists(), "{}: {target}", path.display());
        }
    }
}

#[test]
fn every_key_verb_and_flag_is_documented() {
    let page = |name: &str| fs::read_to_string(root().join("docs").join(name)).unwrap();
    let schema: serde_json::Value = serde_json::from_str(&orderpar::schema()).unwrap();
    let keys = page("experiment-file.md");
    for table in schema["properties"].as_object().unwrap().values() {
        let properties = table.get("items").unwrap_or(table)["properties"].as_object();
        for key in properties.into_iter().flat_map(|properties| properties.keys()) {
            assert!(keys.contains(&format!("`{key}`")), "the key {key} is missing");
        }
    }

    let (folder, commands) = (Folder::with(""), page("commands.md"));
    let help = folder.ok("--help");
    let verbs = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .map_while(|line| line.split_whitespace().next());
    for verb in verbs.filter(|&verb| verb != "help") {
        assert!(commands.contains(&format!("`{verb}")), "the verb {verb} is missing");
        let help = folder.ok(&format!("{verb} --help"));
        for flag in
            help.split_whitespace().filter(|word| word.starts_with("--") && *word != "--help")
        {
            assert!(commands.contains(flag), "{verb} {flag} is missing");
        }
    }
}
