#include "study/report/run_report.hpp"

#include <filesystem>

#include "base/stopwatch.hpp"
#include "study/output/result_folder.hpp"
#include "study/report/sections.hpp"
#include "study/text/words.hpp"
#include "study/version.hpp"

namespace infem {

using report::html;
using report::Html;

struct RunReport::Content {
  const ProblemFile& file;
  std::string title = "infem";
  std::optional<report::Gallery> gallery{};
  Html listing{}, fit{};
  std::optional<Html> fields{};  // until there is a new one
  double seconds = 0;
};

RunReport::RunReport(const ProblemFile& file) : content_(std::make_unique<Content>(file)) {}
RunReport::~RunReport() = default;

void RunReport::describe(const TomlValue& document) {
  // Many files have one name, and a whole path would tell each reader about the author's machine.
  const std::filesystem::path place = document.place;
  const std::filesystem::path folder = place.parent_path().filename();
  content_->title = (folder == "." || folder == ".." ? place.filename() : folder / place.filename()).string();
  content_->listing = report::definition_listing(document);
}

void RunReport::add_field(const Plotter& plotter, const std::string& field, const std::string& suffix,
                          const PlotValues& values) {
  const Stopwatch clock;
  if (!content_->gallery) content_->gallery.emplace(content_->file, plotter);
  content_->gallery->add(field, suffix, values);
  content_->fields.reset();
  content_->seconds += clock.seconds();
}

void RunReport::add_fit(const std::vector<Quantity>& columns) {
  const Stopwatch clock;
  content_->fit = report::fit_figures(content_->file, columns);
  content_->seconds += clock.seconds();
}

std::string RunReport::page(const Summary& summary) {
  const Stopwatch clock;
  Content& content = *content_;
  if (!content.fields)
    content.fields = content.gallery ? report::fields_section(*content.gallery, content.file.model) : Html();
  Html links, sections;
  const auto add = [&](const char* name, const char* heading, const Html& body) {
    if (body.empty()) return;
    links += html("<a href=\"#{}\">{}</a>\n", name, heading);
    sections += html("<section id={}><h2>{}</h2>\n", name, heading);
    sections += body;
    sections += html("</section>\n");
  };
  add("fields", "Fields", *content.fields);
  add("values", "Values", report::values_section(summary));
  add("predictions", "Predictions", report::predictions_section(summary));
  add("fit", "Fit", report::fit_section(summary, content.fit));
  add("convergence", "Convergence", report::convergence_section(summary, content.file));
  add("posterior", "Posterior", report::posterior_section(summary));
  add("chains", "Chains", report::chains_section(summary));
  add("problem", "Problem", report::problem_section(summary, content.listing));
  add("hardware", "Hardware and time", report::hardware_section(summary, content.seconds + clock.seconds()));
  std::int64_t readings = 0;
  for (const DataSummary& set : summary.problem.data) readings += set.readings;
  const Html page = html(
      R"(<!doctype html>
<html lang=en><head><meta charset=utf-8>
<meta name={0} content={1}>
<meta http-equiv=Content-Security-Policy content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<meta name=viewport content="width=device-width, initial-scale=1">
<link rel=icon href="data:,">
<title>{2}</title>
<style>{3}</style></head>
<body><header><p class=brand>infem {4}</p><h1>{2}</h1>
<p class=remark>{5} · {6} · {7}</p></header>
<main>{8}<nav>{9}</nav>
{10}</main></body></html>
)",
      format_key, result_format, report::shortened(content.title, 200), report::style_sheet(), version(),
      count_of(summary.problem.parameter_dofs, "parameter unknown"),
      count_of(summary.problem.state_dofs, "state unknown"),
      count_of(readings, summary.synthetic ? "synthetic reading" : "reading"),
      report::verdict_section(summary, content.file), links, sections);
  content.seconds += clock.seconds();
  return page.markup();
}

}  // namespace infem
