#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "study/input/problem_file.hpp"
#include "study/report/pictures/sensor_marks.hpp"

namespace infem::report {

/// One scalar field in each view of its subject.
struct Picture {
  std::string suffix;  ///< of its name in the result files
  Range range;
  bool has_lower = false, has_higher = false;  ///< a few values lie far beyond `range`
  std::vector<Bitmap> bitmaps{};
  std::vector<std::vector<double>> profiles{};  ///< in place of those; NaN where there is nothing
};

/// A component of a parameter, or a state or a derived field, with its pictures from all stages.
struct Subject {
  std::string field;
  std::optional<int> component;  ///< else the magnitude
  std::string title;
  const ParameterDescription* parameter;  ///< or null
  std::size_t scene;
  std::vector<Picture> pictures{};
  std::vector<std::vector<double>> prior_std{};  ///< in each view, until the posterior's comes
};

/// The views of the cells, or of the faces that a parameter lives on.
struct Scene {
  std::vector<View> views;
  std::vector<SensorMarks> marks{};  ///< for each, on rank 0
};

/// Takes pictures of the fields as a run writes them, and keeps them on rank 0.
class Gallery {
 public:
  static constexpr int most_subjects = 6;  ///< of parameters, and as many others
  /// Of the picture that stands for the prior's standard deviation: the posterior's as a share of it.
  static constexpr const char* std_ratio = "_std_ratio";
  static constexpr int most_numbered = 3;  ///< samples, or eigenvectors

  /// It borrows `file`. Collective.
  Gallery(const ProblemFile& file, const Plotter& plotter);

  /// Collective.
  void add(const std::string& field, const std::string& suffix, const PlotValues& values);

  [[nodiscard]] const std::vector<Subject>& subjects() const { return subjects_; }
  [[nodiscard]] const std::vector<Scene>& scenes() const { return scenes_; }
  [[nodiscard]] bool has_left_out() const { return has_left_out_; }

 private:
  void add_subject(Subject subject);
  [[nodiscard]] bool is_wanted(const Subject& subject, const std::string& suffix) const;

  const ProblemFile& file_;
  Communicator communicator_;
  std::vector<Scene> scenes_;
  std::vector<Subject> subjects_;
  bool has_left_out_ = false;
};

}  // namespace infem::report
