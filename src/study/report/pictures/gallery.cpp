#include "study/report/pictures/gallery.hpp"

#include <charconv>
#include <utility>

#include "mesh/files/point_algebra.hpp"
#include "study/report/pictures/mesh_views.hpp"

namespace infem::report {
namespace {

constexpr std::size_t most_pictures = 20;  // of a subject

/// Such as 2 in "_sample_2"; else 0.
int number_in(std::string_view suffix) {
  suffix.remove_prefix(suffix.rfind('_') + 1);
  int number = 0;
  std::from_chars(suffix.data(), suffix.data() + suffix.size(), number);
  return number;
}

/// The faces of the children that lie in `faces` of the next coarser mesh.
std::vector<BoundaryFace> refine_faces(const Mesh& fine, const std::vector<BoundaryFace>& faces) {
  std::multimap<std::int32_t, int> of_parent;
  for (const BoundaryFace& face : faces) of_parent.emplace(face.cell, face.face);
  std::vector<BoundaryFace> refined;
  for (std::int32_t cell = 0; cell < fine.cell_count(); ++cell) {
    for (auto [entry, end] = of_parent.equal_range(fine.parents[cell]); entry != end; ++entry) {
      const std::vector<ReferenceFace>& sides = reference_faces(fine.shape(cell));
      const ReferenceFace& plane = sides[entry->second];
      for (int side = 0; side < std::ssize(sides); ++side) {
        const Point offset =
            mesh_files::difference(fine.in_parent({cell, sides[side].centre()}).reference, plane.corners[0]);
        if (std::abs(mesh_files::dot(offset, plane.normal)) < 1e-9) refined.push_back({cell, side, 0});
      }
    }
  }
  return refined;
}

/// A condition picks faces by their centres, so it is tested on the parameter's own level.
Faces faces_of(const ParameterDescription& parameter, const ModelMesh& mesh) {
  Faces faces = select_faces(mesh.coarser(parameter.coarsen), *parameter.faces);
  for (int level = parameter.coarsen - 1; level >= 0; --level) {
    for (auto* list : {&faces.outer, &faces.inner}) *list = refine_faces(mesh.coarser(level).mesh(), *list);
  }
  return faces;
}

/// A singularity, as at a well, would leave one colour for all the rest.
void cut_far_values(Picture& picture, const std::vector<std::vector<double>>& views) {
  if (picture.range.is_flat()) return;
  constexpr int bins = 1024;
  const Range whole = picture.range;
  std::vector<int> counts(bins + 1, 0);
  int total = 0;
  const double factor = bins / whole.length();
  for (const std::vector<double>& pixels : views) {
    for (const double value : pixels) {
      if (!Range::can_hold(value)) continue;
      ++counts[static_cast<int>((value - whole.lower) * factor)];
      ++total;
    }
  }
  int first = 0, last = bins;
  for (int below = counts[first]; below < total / 200; below += counts[first]) ++first;
  for (int above = counts[last]; above < total / 200; above += counts[last]) --last;
  const int bulk = last + 1 - first;
  if (bulk < 3) return;  // the few are then all that there is to see
  picture.has_lower = first > bulk;
  picture.has_higher = bins - last > bulk;
  if (picture.has_lower) picture.range.lower = whole.at(1.0 * first / bins);
  if (picture.has_higher) picture.range.upper = whole.at((last + 1.0) / bins);
}

void keep_picture(Subject& subject, const Scene& scene, const std::string& suffix,
                  std::vector<std::vector<double>> views) {
  std::erase_if(subject.pictures, [&](const Picture& picture) { return picture.suffix == suffix; });
  if (subject.pictures.size() == most_pictures) return;
  Picture& picture = subject.pictures.emplace_back(suffix, Range());
  for (const std::vector<double>& pixels : views) picture.range.add(Range::of(pixels));
  if (!scene.views.front().frame().up) {
    for (std::vector<double>& pixels : views) std::ranges::replace(pixels, Bitmap::blank, NAN);
    picture.profiles = std::move(views);
    return;
  }
  if (subject.parameter == nullptr) cut_far_values(picture, views);
  for (std::size_t i = 0; i < views.size(); ++i) {
    picture.bitmaps.emplace_back(views[i], scene.views[i].frame().width, picture.range);
  }
}

std::vector<std::vector<double>> ratios(const std::vector<std::vector<double>>& above,
                                        std::vector<std::vector<double>> below) {
  for (std::size_t view = 0; view < below.size(); ++view) {
    for (std::size_t i = 0; double& value : below[view]) {
      if (value != Bitmap::blank) value = above[view][i] / value;
      ++i;
    }
  }
  return below;
}

}  // namespace

Gallery::Gallery(const ProblemFile& file, const Plotter& plotter)
    : file_(file), communicator_(plotter.model_mesh().mesh().communicator) {
  scenes_.push_back({views_of_cells(plotter.mesh(), file.model.mesh, file.output.slices)});
  std::map<std::string, std::size_t> scene_of_faces;
  for (const ParameterDescription& parameter : file.model.parameters) {
    if (parameter.is_constant()) continue;
    if (parameter.faces && std::ssize(subjects_) < most_subjects) {
      scene_of_faces[parameter.name] = scenes_.size();
      scenes_.push_back({views_of_faces(plotter.mesh(), file.model.mesh, faces_of(parameter, plotter.model_mesh()))});
    }
    for (int i = 0; i < parameter.components; ++i) {
      add_subject({parameter.name, i, parameter.name + (parameter.components > 1 ? fmt::format("[{}]", i) : ""),
                   &parameter, parameter.faces ? scenes_.size() - 1 : 0});
    }
  }
  const auto add_other = [&](const std::string& name, std::size_t components, std::size_t scene) {
    add_subject(components == 1 ? Subject{name, 0, name, nullptr, scene}
                                : Subject{name, std::nullopt, "|" + name + "|", nullptr, scene});
  };
  for (const StateDescription& state : file.model.pde.states) add_other(state.name, state.components, 0);
  for (const auto& [name, value] : file.output.fields) {
    std::size_t scene = 0;
    for (const form::Symbol& input : form::compile(value.components).inputs) {
      if (scene_of_faces.contains(input.name)) scene = scene_of_faces[input.name];
    }
    add_other(name, value.components.size(), scene);
  }
  if (communicator_.rank() != 0) return;
  for (Scene& scene : scenes_) {
    for (const View& view : scene.views) scene.marks.emplace_back(file, view.frame());
  }
}

void Gallery::add_subject(Subject subject) {
  const auto is_alike = [&](const Subject& other) {
    return (other.parameter == nullptr) == (subject.parameter == nullptr);
  };
  if (std::ranges::count_if(subjects_, is_alike) == most_subjects || scenes_[subject.scene].views.empty()) {
    has_left_out_ = true;
    return;
  }
  subjects_.push_back(std::move(subject));
}

bool Gallery::is_wanted(const Subject& subject, const std::string& suffix) const {
  if (subject.parameter == nullptr) {
    // Where the data are fitted, the true state looks like the one found.
    const auto& states = file_.model.pde.states;
    return suffix != "_truth" || !file_.map || std::ranges::count(states, subject.field, &StateDescription::name) == 0;
  }
  // The table of values says more about a few regions than further pictures would.
  if (subject.parameter->regions)
    return suffix.empty() || suffix == "_truth" || suffix == "_map" || suffix == "_mcmc_mean";
  return number_in(suffix) <= most_numbered;
}

void Gallery::add(const std::string& field, const std::string& suffix, const PlotValues& values) {
  for (Subject& subject : subjects_) {
    if (subject.field != field || !is_wanted(subject, suffix)) continue;
    const Scene& scene = scenes_[subject.scene];
    std::vector<std::vector<double>> views;
    for (const View& view : scene.views) views.push_back(view.sample(values, subject.component, communicator_));
    if (communicator_.rank() != 0) continue;
    if (suffix == "_prior_std") {
      subject.prior_std = std::move(views);
      continue;
    }
    if (suffix == "_posterior_std" && !subject.prior_std.empty()) {
      keep_picture(subject, scene, std_ratio, ratios(views, std::exchange(subject.prior_std, {})));
    }
    keep_picture(subject, scene, suffix, std::move(views));
  }
}

}  // namespace infem::report
