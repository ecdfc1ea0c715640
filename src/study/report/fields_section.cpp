#include <array>

#include "study/report/sections.hpp"

namespace infem::report {
namespace {

constexpr std::size_t most_picture_bytes = 2'000'000;

/// Pictures of one group share their colour scale.
enum class Group : std::uint8_t { estimates, spreads, ratios, samples, bounds, directions };

struct Role {
  std::string_view suffix, title;
  Group group;
  int row;                     ///< of the page; where room is short, later ones give way
  std::string_view line = "";  ///< its style in a profile
};

// In the order of the page. A suffix that ends in an underscore goes on with a number or a name.
constexpr std::array known_roles = {Role{"_truth", "Truth", Group::estimates, 0, "ink dashed"},
                                    Role{"_map", "MAP point", Group::estimates, 0, "c0"},
                                    Role{"", "Value", Group::estimates, 0, "c0"},
                                    Role{"_posterior_std", "Posterior standard deviation", Group::spreads, 0, "c0"},
                                    Role{"_mcmc_mean", "Mean of the chains", Group::estimates, 0, "c1"},
                                    Role{"_mcmc_std", "Standard deviation in the chains", Group::spreads, 0, "c1"},
                                    Role{Gallery::std_ratio, "Posterior over prior std", Group::ratios, 2, "c0"},
                                    Role{"_prior_mean", "Prior mean", Group::estimates, 2, "grey"},
                                    Role{"_sample_", "Posterior sample", Group::samples, 1},
                                    Role{"_credible_lower", "Lower end of the credible interval", Group::bounds, 2},
                                    Role{"_credible_upper", "Upper end of the credible interval", Group::bounds, 2},
                                    Role{"_eigenvector_", "Eigenvector", Group::directions, 2},
                                    Role{"_gradient_of_", "Gradient of", Group::directions, 2}};
constexpr int row_count = 3;

struct Exhibit {
  const Picture* picture;
  std::size_t position;
  Role role;
  std::string title;
  bool has_own_scale;
};

Exhibit make_exhibit(const Subject& subject, const Picture& picture) {
  for (std::size_t i = 0; i < known_roles.size(); ++i) {
    const Role& role = known_roles[i];
    const bool goes_on = role.suffix.ends_with('_');
    if (goes_on ? !picture.suffix.starts_with(role.suffix) : picture.suffix != role.suffix) continue;
    const std::string title =
        fmt::format("{}{}{}", role.title, goes_on ? " " : "", picture.suffix.substr(role.suffix.size()));
    return {&picture, i, role, title, role.group == Group::directions};
  }
  return {&picture, known_roles.size(), {"", "", Group::bounds, 2}, subject.field + picture.suffix, true};
}

std::vector<Exhibit> exhibits_of(const Subject& subject) {
  std::vector<Exhibit> exhibits;
  for (const Picture& picture : subject.pictures) {
    // One that is the same everywhere is in the problem's description.
    if (picture.suffix == "_prior_mean" && picture.range.is_flat() && subject.pictures.size() > 1) continue;
    exhibits.push_back(make_exhibit(subject, picture));
  }
  std::ranges::stable_sort(exhibits, {}, &Exhibit::position);
  // The first row has room for three.
  if (exhibits.size() >= 3 && exhibits[2].role.group == Group::ratios) exhibits[2].role.row = 0;
  if (exhibits.size() == 1) exhibits[0].role.row = 0;
  return exhibits;
}

ColourScale scale_of(const Exhibit& exhibit, const std::vector<Exhibit>& all) {
  const Group group = exhibit.role.group;
  ColourScale scale{group == Group::spreads ? Palette::spread : Palette::values, {}};
  if (group == Group::ratios) return {Palette::spread, {0, 1}, false, exhibit.picture->range.upper > 1.02};
  for (const Exhibit& other : all) {
    if (&other != &exhibit && (exhibit.has_own_scale || other.has_own_scale || other.role.group != group)) continue;
    scale.range.add(other.picture->range);
    scale.has_lower |= other.picture->has_lower;
    scale.has_higher |= other.picture->has_higher;
  }
  if (group == Group::directions && !scale.range.empty()) {
    scale = {Palette::signs, {-scale.range.magnitude(), scale.range.magnitude()}};
  }
  scale.range = scale.range.padded(0);
  return scale;
}

Axis coordinate_axis(int axis, const Range& range) { return {range, std::string(1, "xyz"[axis])}; }

std::string state_title(const Subject& subject, const std::string& suffix) {
  if (suffix == "_map") return subject.title + " at the MAP point";
  return subject.title + (suffix == "_truth" ? " for the truth" : suffix);
}

Html draw_maps(const Subject& subject, const Scene& scene, const Exhibit& exhibit, const ColourScale& scale) {
  Html maps;
  for (std::size_t i = 0; i < scene.views.size(); ++i) {
    const Frame& frame = scene.views[i].frame();
    Chart chart(coordinate_axis(frame.across, frame.horizontal), coordinate_axis(*frame.up, frame.vertical),
                frame.aspect());
    chart.image(exhibit.picture->bitmaps[i], scale);
    const std::string& suffix = exhibit.picture->suffix;
    if (exhibit.role.group <= Group::ratios && suffix != "_truth" && suffix != "_prior_mean")
      scene.marks[i].draw_on_map(chart);
    chart.colour_bar(scale);
    std::string detail = frame.caption;
    if (!frame.is_to_scale()) detail += detail.empty() ? "stretched" : ", stretched";
    maps += chart.figure(subject.parameter != nullptr ? exhibit.title : state_title(subject, suffix), detail);
  }
  return maps;
}

Html draw_profile(const Subject& subject, const Scene& scene, std::size_t view, const std::vector<Exhibit>& all,
                  Group group) {
  const Frame& frame = scene.views[view].frame();
  const double step = frame.horizontal.length() / frame.width;
  const auto points_of = [&](const Exhibit& exhibit) {
    return evenly_spaced(exhibit.picture->profiles[view], frame.horizontal.lower + step / 2, step);
  };
  const auto find = [&](std::string_view suffix) {
    return std::ranges::find(all, suffix, [](const Exhibit& exhibit) { return exhibit.picture->suffix; });
  };
  Range range;
  for (const Exhibit& exhibit : all) {
    if (exhibit.role.group == group) range.add(Range::of(exhibit.picture->profiles[view]));
  }
  if (range.empty()) return {};
  if (group == Group::spreads || group == Group::ratios) range.add(0);
  if (group == Group::ratios) range.add(1);
  std::vector<Pair> lower, upper;
  if (const auto map = find("_map"), spread = find("_posterior_std");
      group == Group::estimates && map != all.end() && spread != all.end()) {
    lower = upper = points_of(*map);
    for (std::size_t i = 0; i < lower.size(); ++i) {
      const double reach = stds_of_95_percent * spread->picture->profiles[view][i];
      range.add(lower[i][1] -= reach);
      range.add(upper[i][1] += reach);
    }
  }
  range = range.padded(0.06);
  Chart chart(coordinate_axis(frame.across, frame.horizontal),
              {range, group == Group::ratios ? "ratio" : subject.title});
  chart.band(lower, upper, "c5", "95 % credible");
  for (int count = 0; const Exhibit& exhibit : all) {
    if (exhibit.role.group != group) continue;
    chart.line(points_of(exhibit),
               exhibit.role.line.empty() ? fmt::format("c{}", count++ % 6) : std::string(exhibit.role.line),
               exhibit.picture->suffix.empty() || group == Group::ratios ? "" : exhibit.title);
  }
  if (group <= Group::ratios) scene.marks[view].draw_on_profile(chart, range.lower);
  constexpr std::array titles = {"",        "Standard deviation", "Posterior over prior std",
                                 "Samples", "Further fields",     "Directions"};
  return chart.figure(group == Group::estimates ? subject.title : titles.at(static_cast<std::size_t>(group)),
                      frame.caption);
}

Html draw_row(const Subject& subject, const Scene& scene, int row) {
  const std::vector<Exhibit> all = exhibits_of(subject);
  Html drawn;
  if (scene.views.front().frame().up) {
    for (const Exhibit& exhibit : all) {
      if (exhibit.role.row == row) drawn += draw_maps(subject, scene, exhibit, scale_of(exhibit, all));
    }
    return drawn;
  }
  for (std::size_t view = 0; row == 0 && view < scene.views.size(); ++view) {
    for (const Group group : {Group::estimates, Group::spreads, Group::samples, Group::ratios, Group::directions}) {
      drawn += draw_profile(subject, scene, view, all, group);
    }
  }
  return drawn;
}

Html states_heading(const ModelDescription& model) {
  return html("<h3>States and derived fields{}{}</h3>\n",
              model.pde.time ? ", at t = " + number(model.pde.time->end, 7) : "",
              model.experiments.empty() ? "" : ", in the experiment " + shortened(model.experiments.front().name, 60));
}

}  // namespace

Html fields_section(const Gallery& gallery, const ModelDescription& model) {
  const std::vector<Subject>& subjects = gallery.subjects();
  std::vector<std::array<Html, row_count>> rows(subjects.size());
  std::size_t bytes = 0;
  bool has_left_out = gallery.has_left_out();
  for (int row = 0; row < row_count; ++row) {
    for (std::size_t i = 0; i < subjects.size(); ++i) {
      Html drawn = draw_row(subjects[i], gallery.scenes()[subjects[i].scene], row);
      if (bytes > 0 && bytes + drawn.markup().size() > most_picture_bytes) {
        has_left_out = true;
        continue;
      }
      bytes += drawn.markup().size();
      rows[i][row] = std::move(drawn);
    }
  }
  if (bytes == 0) return {};
  std::vector<SensorMarks> marks;
  for (const Subject& subject : subjects)
    std::ranges::copy(gallery.scenes()[subject.scene].marks, std::back_inserter(marks));
  Html section = SensorMarks::key(marks), others;
  for (std::size_t i = 0; i < subjects.size(); ++i) {
    if (subjects[i].parameter == nullptr) {
      for (const Html& row : rows[i]) others += row;
    } else if (!std::ranges::all_of(rows[i], &Html::empty)) {
      section +=
          html("<h3>Parameter {}{}</h3>\n", subjects[i].title, subjects[i].parameter->faces ? ", on its faces" : "");
      for (const Html& row : rows[i]) section += figures(row);
    }
  }
  if (!others.empty()) section += states_heading(model) + figures(others);
  section += remark(has_left_out ? "Some fields are left out to keep this page small. fields.pvtu has them all." : "");
  return section;
}

}  // namespace infem::report
