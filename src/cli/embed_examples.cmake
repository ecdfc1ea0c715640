# cmake -DFOLDER=examples -DFILES=KIND/NAME;... -DOUTPUT=FILE.cpp -P embed_examples.cmake
# Defines example_files() of cli/starter.hpp. Every byte is an escape, so any content stays as it is.
set(entries "")
foreach(file IN LISTS FILES)
  cmake_path(GET file PARENT_PATH kind)
  cmake_path(GET file FILENAME name)
  file(READ ${FOLDER}/${file} bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
  string(APPEND entries "      {\"${kind}\", \"${name}\", \"${bytes}\"sv},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"cli/starter.hpp\"

std::span<const infem::cli::ExampleFile> infem::cli::example_files() {
  using namespace std::string_view_literals;
  static constexpr ExampleFile files[] = {
${entries}  };
  return files;
}
")
