//! The page that shows the figures of the papers together.

use orderpar_model::Experiment;

use crate::html::{figure_grid, page, verdict_box};
use crate::markup::{Escaped, put};
use crate::{Findings, Picture};

/// One figure of a paper.
pub struct Exhibit<'a> {
    /// What the paper calls it.
    pub heading: String,
    /// Its results directory, beside the page.
    pub folder: &'a str,
    /// Its experiment file, whose opening comment is the caption.
    pub file: &'a str,
    /// That file, read.
    pub experiment: &'a Experiment,
    /// What came of it.
    pub findings: &'a Findings,
    /// Its plots.
    pub pictures: &'a [Picture],
}

/// A list of contents, then each figure with its caption, verdict, plots and file.
pub fn gallery_page(exhibits: &[Exhibit<'_>]) -> String {
    let mut body = String::from(
        "<p>The data figures of P. Riegler's thesis on the dynamics of on-line learning (1997) and of \
         D. Saad's review of the field, computed afresh. Each caption says where ours differs from the \
         original, and why.</p>\n<nav>",
    );
    for Exhibit { heading, folder, .. } in exhibits {
        put!(body, "<a href=\"#{}\">{}</a> ", Escaped(folder), Escaped(heading));
    }
    body.push_str("</nav>\n");
    for Exhibit { heading, folder, file, experiment, findings, pictures } in exhibits {
        let caption: Vec<&str> = file.lines().map_while(|line| line.strip_prefix("# ")).collect();
        let (folder, heading, title) =
            (Escaped(folder), Escaped(heading), Escaped(&experiment.title));
        put!(
            body,
            "<section id=\"{folder}\">\n<h2>{heading}: {title}</h2>\n<p>{}</p>\n",
            Escaped(&caption.join(" "))
        );
        body += &verdict_box(experiment, findings);
        body += &figure_grid(pictures);
        let links = ["report.html", "curves.csv", "experiment.toml"]
            .map(|name| format!("<a href=\"{folder}/{name}\">{name}</a>"));
        put!(body, "<p>{}</p>\n", links.join(" · "));
        put!(
            body,
            "<details><summary>The experiment file</summary><pre>{}</pre></details>\n</section>\n",
            Escaped(file)
        );
    }
    page("The figures of Riegler and Saad, redrawn", &body)
}
