#include <fmt/format.h>

#include "mesh/files/formats.hpp"
#include "mesh/files/gmsh_input.hpp"

namespace infem::mesh_files {
namespace {

class GmshReader {
 public:
  explicit GmshReader(const SourceFile& file) : file_(file), in_(file) {}

  RawMesh read() {
    while (!in_.at_end()) {
      const std::string_view section = in_.word("a section");
      if (!section.starts_with('$')) in_.fail_expecting("a section such as $Nodes", section);
      const std::string end = fmt::format("$End{}", section.substr(1));
      in_.rest_of_line();
      if (!read_section(section)) in_.skip_to(end);
      in_.expect(end);
    }
    if (!has_elements_) file_.fail("there is no $Elements section; the file is truncated, or was saved before meshing");
    const auto is_empty = [](const auto& entry) { return entry.second.elements.empty(); };
    if (!mesh_.groups.empty() && std::ranges::all_of(mesh_.groups, is_empty)) {
      mesh_.note("the named groups are empty: Gmsh 2.2 drops them with save-all, so save as 4.1 or without save-all");
    }
    return std::move(mesh_);
  }

 private:
  /// False for a section that is to be skipped.
  bool read_section(std::string_view section) {
    if (section == "$MeshFormat") {
      read_format();
    } else if (section == "$PhysicalNames") {
      read_names();
    } else if (version_4_ && (section == "$Entities" || section == "$PartitionedEntities")) {
      read_entities(section != "$Entities");
    } else if (section == "$Nodes" || section == "$ParametricNodes") {
      read_nodes(section != "$Nodes");
    } else if (section == "$Elements") {
      if (std::exchange(has_elements_, true)) in_.fail("a second $Elements section; merge the meshes in Gmsh");
      version_4_ ? read_element_blocks() : read_element_list();
    } else if (section == "$NodeData") {
      return read_data(mesh_.point_data, node_tags_, mesh_.nodes.size());
    } else if (section == "$ElementData") {
      if (!element_tags_ && has_elements_) element_tags_.emplace(mesh_.numbers);
      if (!element_tags_) in_.fail("$ElementData comes before $Elements");
      return read_data(mesh_.element_data, *element_tags_, mesh_.types.size());
    } else {
      if (section == "$Periodic" || section == "$ElementNodeData") mesh_.note(fmt::format("{} is left out", section));
      return false;
    }
    return true;
  }

  void read_format() {
    const double version = in_.real("a version");
    version_4_ = version == 4.1;
    if (!version_4_ && !(version >= 2 && version < 3)) {
      in_.fail(fmt::format(
          "Gmsh format {:.1f} is not read; convert it with `gmsh FILE -save -format msh41 -o mesh.msh`", version));
    }
    in_.binary = in_.integer_in("a file type", 0, 1) == 1;
    const std::int64_t size = in_.integer("a data size");
    mesh_.format = fmt::format("Gmsh {:.1f}{}", version, in_.binary ? " binary" : "");
    if (!in_.binary) return;
    if (size != 8 && !(size == 4 && version_4_)) in_.fail(fmt::format("expected a data size of 8, found {}", size));
    in_.wide_sizes = version_4_ && size == 8;
    in_.rest_of_line();
    const std::string_view one = in_.bytes(4, "the number 1");
    in_.byte_order = one[0] == 1 ? std::endian::little : std::endian::big;
    if (decode<std::int32_t>(one, in_.byte_order) != 1) in_.fail("the mark of the byte order is damaged");
  }

  /// A negative tag only reverses the orientation.
  static GroupKey group_key(int dimension, int tag) {
    return {dimension, std::abs(std::max(tag, -std::numeric_limits<int>::max()))};
  }

  void read_names() {
    for (std::size_t left = in_.count("the number of names"); left > 0; --left) {
      const int dimension = in_.integer_in("a dimension", 0, 3);
      const int tag =
          in_.integer_in("a group number", -std::numeric_limits<int>::max(), std::numeric_limits<int>::max());
      std::string_view name = in_.rest_of_line();
      if (name.size() >= 2 && name.starts_with('"') && name.ends_with('"')) name = name.substr(1, name.size() - 2);
      mesh_.group(file_, group_key(dimension, tag)).name = to_utf8(name);
    }
  }

  void read_entities(bool partitioned) {
    if (has_elements_) in_.fail("the entities come after $Elements");
    if (partitioned) {
      in_.size_field("the number of partitions");
      for (std::size_t left = 2 * in_.count_field("the number of ghosts"); left > 0; --left) in_.int_field("a tag");
    }
    std::array<std::size_t, 4> counts{};
    for (std::size_t& count : counts) count = in_.count_field("a number of entities");
    for (int dimension = 0; dimension <= 3; ++dimension) {
      for (std::size_t entity = 0; entity < counts[dimension]; ++entity) read_entity(dimension, partitioned);
    }
  }

  void read_entity(int dimension, bool partitioned) {
    const int tag = in_.int_field("an entity's tag");
    int parent_dimension = dimension;
    if (partitioned) {
      parent_dimension = in_.int_field("a dimension");
      in_.int_field("an entity's tag");
      in_.list_field();
    }
    in_.skip_reals(dimension == 0 ? 3 : 6);
    std::vector<int> groups = in_.list_field();
    if (dimension > 0) in_.list_field();
    // A cut between partitions inherits the tags of the part that it cuts, but is in none of its groups.
    if (parent_dimension == dimension) entity_groups_[{dimension, tag}] = std::move(groups);
  }

  void read_nodes(bool parametric) {
    if (!mesh_.nodes.empty()) in_.fail("a second $Nodes section; merge the meshes in Gmsh");
    node_tags_ = TagIndex(version_4_ ? read_node_blocks() : read_node_list(parametric));
    if (const auto tag = node_tags_.repeated()) file_.fail(fmt::format("two nodes have the number {}", *tag));
  }

  std::size_t read_list_size(std::string_view what) {
    const std::size_t size = in_.count(what);
    in_.end_line(what);
    return size;
  }

  std::vector<std::int64_t> read_node_list(bool parametric) {
    std::vector<std::int64_t> tags;
    for (std::size_t left = read_list_size("the number of nodes"); left > 0; --left) {
      tags.push_back(in_.size_field("a node number"));
      mesh_.nodes.push_back(in_.point_field());
      if (parametric) {
        const int dimension = in_.int_field("a dimension");
        in_.int_field("an entity's tag");
        in_.skip_reals(dimension == 3 ? 0 : dimension);
      }
      in_.end_record("a node");
    }
    return tags;
  }

  /// Reads the head of a section of blocks, calls `read_block` for each, and checks the total of what they return.
  template <class ReadBlock>
  void read_blocks(std::string_view total_name, ReadBlock read_block) {
    const std::size_t blocks = in_.count_field("the number of blocks"), stated = in_.count_field(total_name);
    in_.size_field("the lowest tag");
    in_.size_field("the highest tag");
    std::size_t found = 0;
    for (std::size_t block = 0; block < blocks; ++block) {
      const int dimension = in_.int_field("a block's dimension"), entity = in_.int_field("an entity's tag");
      if (dimension < 0 || dimension > 3) in_.fail(fmt::format("a block has dimension {}", dimension));
      found += read_block(dimension, entity);
    }
    if (found != stated) in_.fail(fmt::format("{} is given as {}, but the blocks hold {}", total_name, stated, found));
  }

  std::vector<std::int64_t> read_node_blocks() {
    std::vector<std::int64_t> tags;
    read_blocks("the number of nodes", [&](int dimension, int) {
      const bool parametric = in_.int_field("0 or 1") != 0;
      const std::size_t count = in_.count_field("a block's number of nodes");
      for (std::size_t node = 0; node < count; ++node) tags.push_back(in_.size_field("a node number"));
      for (std::size_t node = 0; node < count; ++node) {
        mesh_.nodes.push_back(in_.point_field());
        in_.skip_reals(parametric ? dimension : 0);
        in_.end_record("a node");
      }
      return count;
    });
    return tags;
  }

  const ElementType& read_type() {
    const int code = in_.int_field("an element type");
    const ElementType* type = gmsh_type(code);
    if (type == nullptr) in_.fail(refuse_gmsh_type(code));
    return *type;
  }

  void read_element_nodes(const ElementType& type, std::int64_t number, std::span<const int> groups) {
    for (int corner = 0; corner < type.node_count; ++corner) {
      const std::int64_t tag = in_.size_field("a node number");
      const int node = node_tags_.find(tag);
      if (node < 0) in_.fail(fmt::format("element {} has node {}, which is not in $Nodes", number, tag));
      mesh_.connectivity.push_back(node);
    }
    in_.end_record("an element");
    const int element = mesh_.close_element(type, number);
    for (const int tag : groups) {
      if (tag != 0) mesh_.add_to_group(file_, group_key(type.dimension, tag), element);
    }
  }

  /// The first tag is the group; the others are the entity and partitions.
  void read_tagged_element(const ElementType& type, std::int64_t number, std::size_t tag_count) {
    const int group = tag_count > 0 ? in_.int_field("a group number") : 0;
    for (std::size_t tag = 1; tag < tag_count; ++tag) in_.int_field("a tag");
    read_element_nodes(type, number, {&group, 1});
  }

  void read_element_list() {
    const std::size_t total = read_list_size("the number of elements");
    while (mesh_.types.size() < total) {
      const std::int64_t number = in_.binary ? 0 : in_.integer("an element number");
      const ElementType& type = read_type();
      const std::size_t run = in_.binary ? in_.count_field("a number of elements") : 1;
      const std::size_t tag_count = in_.count_field("a number of tags");
      for (std::size_t element = 0; element < run; ++element) {
        read_tagged_element(type, in_.binary ? in_.size_field("an element number") : number, tag_count);
      }
    }
  }

  void read_element_blocks() {
    read_blocks("the number of elements", [&](int dimension, int entity) {
      const ElementType& type = read_type();
      const std::vector<int>& groups = entity_groups_[{dimension, entity}];
      const std::size_t count = in_.count_field("a block's number of elements");
      for (std::size_t left = count; left > 0; --left) {
        read_element_nodes(type, in_.size_field("an element number"), groups);
      }
      return count;
    });
  }

  /// False for a later time step, which is left out. The parts of one step are merged.
  bool read_data(std::vector<RawArray>& arrays, const TagIndex& tags, std::size_t rows) {
    std::string_view name = "data";
    for (std::size_t index = 0, count = in_.count("a number of strings"); index < count; ++index) {
      const std::string_view text = in_.quoted("a name");
      if (index == 0) name = text;
    }
    for (std::size_t left = in_.count("a number of reals"); left > 0; --left) in_.real("a time");
    const int integers = in_.integer_in("a number of integers", 3, 64);
    const std::int64_t step = in_.integer("a time step");
    const int components = in_.integer_in("a number of components", 1, 9);
    const std::size_t count = in_.count("the number of values");
    for (int extra = 3; extra < integers; ++extra) in_.integer("a partition");
    in_.rest_of_line();
    if (first_steps_.try_emplace({&arrays, name}, step).first->second != step) {
      mesh_.note(fmt::format("only the first time step of {} is read", excerpt(name)));
      return false;
    }
    std::vector<double>& values = find_or_add_array(file_, arrays, name, components).data.values;
    values.resize(rows * components, std::numeric_limits<double>::quiet_NaN());
    for (std::size_t entry = 0; entry < count; ++entry) {
      const std::int64_t tag = in_.binary ? in_.int_field("a tag") : in_.integer("a tag");
      const std::int64_t row = tags.find(tag);
      if (row < 0) in_.fail(fmt::format("{} has a value for number {}, which the mesh lacks", excerpt(name), tag));
      for (int part = 0; part < components; ++part) values[row * components + part] = in_.real_field("a value");
      in_.end_record("a line of data");
    }
    return true;
  }

  const SourceFile& file_;
  GmshInput in_;
  RawMesh mesh_;
  bool version_4_ = false, has_elements_ = false;
  TagIndex node_tags_;
  std::optional<TagIndex> element_tags_;
  std::map<std::pair<int, int>, std::vector<int>> entity_groups_;  // by dimension and tag
  std::map<std::pair<const std::vector<RawArray>*, std::string_view>, std::int64_t> first_steps_;
};

}  // namespace

RawMesh read_gmsh(const SourceFile& file) { return GmshReader(file).read(); }

}  // namespace infem::mesh_files
