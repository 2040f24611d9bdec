//! The page that shows the figures of the papers, and later studies, together.

use orderpar_model::Experiment;

use crate::html::{figure_grid, page, verdict_box};
use crate::markup::{Escaped, Message, put};
use crate::{Findings, Picture};

/// One figure of a paper, or a later study.
pub struct Exhibit<'a> {
    /// What the paper calls it, if it is a figure.
    pub figure: Option<String>,
    /// The results directory, beside the page.
    pub folder: &'a str,
    /// The experiment file, whose opening comment is the caption.
    pub file: &'a str,
    /// The experiment that the file describes.
    pub experiment: &'a Experiment,
    /// What came of it.
    pub findings: &'a Findings,
    /// The experiment's plots.
    pub pictures: &'a [Picture],
}

/// Under each of two headings, a list of contents and then the exhibits.
pub fn gallery_page(exhibits: &[Exhibit<'_>]) -> String {
    let (figures, studies): (Vec<_>, Vec<_>) = exhibits.iter().partition(|it| it.figure.is_some());
    let mut body = String::from(
        "<nav><a href=\"#figures\">The classic figures</a> <a href=\"#studies\">Later studies</a></nav>\n",
    );
    let parts = [
        (
            "<h2 id=\"figures\">The classic figures</h2>\n<p>The data figures of P. Riegler's thesis on \
             the dynamics of on-line learning (1997) and of D. Saad's review of the field, computed \
             afresh. Each caption says where ours differs from the original, and why.</p>\n<nav>",
            figures,
        ),
        (
            "<h2 id=\"studies\">Later studies</h2>\n<p>Results of the years since, each from a short \
             experiment file.</p>\n<nav>",
            studies,
        ),
    ];
    for (introduction, exhibits) in parts {
        body.push_str(introduction);
        for Exhibit { figure, folder, .. } in &exhibits {
            put!(
                body,
                "<a href=\"#{}\">{}</a> ",
                Escaped(folder),
                Escaped(figure.as_deref().unwrap_or(folder))
            );
        }
        body.push_str("</nav>\n");
        body.extend(exhibits.into_iter().map(section));
    }
    page("A gallery of on-line learning", &body)
}

/// An exhibit with its caption, verdict, plots and file.
fn section(
    Exhibit { figure, folder, file, experiment, findings, pictures }: &Exhibit<'_>,
) -> String {
    let caption: Vec<&str> = file.lines().map_while(|line| line.strip_prefix("# ")).collect();
    let heading =
        figure.iter().fold(experiment.title.clone(), |title, figure| format!("{figure}: {title}"));
    let (folder, mut body) = (Escaped(folder), String::new());
    put!(
        body,
        "<section id=\"{folder}\">\n<h3>{}</h3>\n<p>{}</p>\n",
        Escaped(&heading),
        Message(&caption.join(" "))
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
    body
}
