#include "study/input/observations.hpp"

#include <cmath>
#include "scratch_folder.hpp"
#include "study/input/text_file.hpp"

namespace infem::test {
namespace {

using namespace std::string_literals;
using Strings = std::vector<std::string>;

SensorRows read(std::string_view bytes, int dimension = 2, int components = 1) {
  const ScratchFolder folder;
  folder.write("data.csv", bytes);
  return read_observations("data.csv", dimension, components);
}

TEST_CASE("a plain file gives its points, values and lines, and no notes") {
  const SensorRows found = read("x,y,z,value_0,value_1\n1,2,3,4,5\n\n-0.1,2e-3,.5,6.,+7\n", 3, 2);
  CHECK(found.sensors.points == std::vector<Point>{{1, 2, 3}, {-0.1, 2e-3, 0.5}});
  CHECK(found.values == std::vector<double>{4, 5, 6, 7});
  CHECK(found.sensors.origins == Strings{"data.csv:2", "data.csv:4"});
  CHECK(found.notes.empty());
}

TEST_CASE("every way of saving one table gives the same numbers") {
  const std::string plain = "x,y,value\n0.5,0.25,-1.5\n2,3,1234.5\n";
  const Strings files = {
      "x,y,value\r0.5,0.25,-1.5\r2,3,1234.5",
      "x,y,value\r\r\n0.5,0.25,-1.5\r\r\n2,3,1234.5\r\r\n\x1A",
      "\uFEFF" + plain,
      to_utf16(plain, false),
      to_utf16("\uFEFF" + plain, true),
      "x;y;value\n0,5;0,25;-1,5\n2;3;1.234,5\n",
      "x;y;value\n0,5;0,25;\2261,5\n2;3;1\240234,5\n",  // in Windows-1252: a dash and a no-break space
      "x;y;value\n0,5;0,25;-1.5\n2;3;1'234.5\n",
      "x,y,value\n\"0,5\",\"0,25\",\"-1,5\"\n2,3,\"1234,5\"\n",
      "x,y,value\n0.5,0.25,−1.5\n2,3,\"1,234.5\"\n",
      "sep=:\nx:y:value\n0.5:0.25:-1.5\n2:3:1234.5\n",
      "\"sep=;\"\n" + plain,
      "# x y value\n5.0D-01 2.5d-1 -1.5E+00\n  2   3\t1.2345D+03 \n",
      "# x,y,value\n0.5 0.25 -1.5\n2 3 1234.5\n",
      "% Model: aquifer\n% X (m)  Y (m)  Value (kg / m^3)\n0.5 0.25 -1.5\n2 3 1234.5\n",
      "x\t\ty\t\tvalue\n0.5\t0.25\t-1.5\n2\t\t3\t\t1234.5\n",
      "| x | y | value |\n|---|---|---|\n| 0.5 | 0.25 | -1.5 |\n| 2 | 3 | 1234.5 |\n",
      "Table of x y value\nSite,North field\nYear,2024\n,,\n" + plain + ",,\nExported 2024-03-01 12:00\n",
      "x,y,value\n# y x value would be wrong\nm,m,1/s\n0.5,0.25,-1.5 # odd, but checked\n2,3,1234.5,# fine\n",
      "x,y,value\n0.5,0.25,-1.5\n\"# one, two\",,\n\uFEFFx,y,value\n2,3,1234.5\n",
      ",Value [Pa] , 'Y',\"X\n(m)\"\n0,-1.5,0.25,0.5\n1,1234.5,3,2\n",
      "#,x,y,value\n1,0.5,0.25,-1.5\n#W2,9,9,9\n\"#3\",2,3,1234.5\n",
      "name,x,y,value\n\"a \"\"b\"\",\nc\",0.5,0.25,-1.5\n5\" pipe,2,3,1234.5\n",
      "x,y,value,remark\n0.5,0.25,-1.5\n2,3,1234.5,new pump\n",
      "x,y,value,,\n0.5,0.25,-1.5,,checked\n2,3,1234.5,,,,\n",
      "name,x,y,value\nA,0.5,0.25,-1.5\nB,2,3,1234.5\nTotal:,2.5,3.25,1233\n",
      "statistic,x,y,value\nmean,0.5,0.25,-1.5\nmean,2,3,1234.5\n",
      "x,y,z,value\n0.5,0.25,0,-1.5\n2,3,,1234.5\n",
  };
  for (const std::string& file : files) {
    CAPTURE(file);
    SensorRows found;
    CHECK_NOTHROW(found = read(file));
    CHECK(found.sensors.points == std::vector<Point>{{0.5, 0.25, 0}, {2, 3, 0}});
    CHECK(found.values == std::vector<double>{-1.5, 1234.5});
  }
}

TEST_CASE("a mark before three digits is settled by the other numbers") {
  const auto last_value = [](const std::string& file) { return read(file).values.back(); };
  CHECK(last_value("x,y,value\n1,2,1.234\n") == 1.234);
  CHECK(last_value("x;y;value\n0.5;2;1.234\n") == 1.234);
  CHECK(last_value("x;y;value\n0,5;2;1,234\n") == 1.234);
  CHECK(last_value("x;y;value\n0.5;2;0,5\n1;2;1,234\n") == 1.234);
  CHECK(last_value("x;y;value\n5.300.000,5;2;1.234\n") == 1234);
  CHECK(last_value("x,y,value\n0.5,2,\"1,234\"\n") == 1234);
}

TEST_CASE("what is skipped or assumed is noted") {
  const SensorRows found =
      read("Wells\nvalue (m),x,y,note\n1,1,1,a\n,2,2,b\nNA,3,3,c\n#N/A,4,4,d\nNaN,,,e\n# 5,5,5,f\n-9999,6,6,g\nEnd\n");
  CHECK(found.values == std::vector<double>{1, -9999});
  CHECK(found.sensors.origins == Strings{"data.csv:3", "data.csv:9"});
  CHECK(found.notes ==
        Strings{"data.csv:1: skipped a row above the header", "data.csv:10: skipped a row of text or totals",
                "data.csv:8: skipped a row of data behind a comment mark",
                "data.csv:4: skipped 4 of 6 rows, starting with this one, for a missing reading",
                "data.csv:2: columns that are not used: \"note\"", "data.csv:2: units are not converted: \"value (m)\"",
                "data.csv:9: -9999 is taken as a reading; if it stands for a missing one, leave such cells empty"});

  const SensorRows vectors = read("x,y,Value 1,VALUE0\n1,1,2,\n2,2,4,3\n", 2, 2);
  REQUIRE(vectors.values.size() == 4);
  CHECK(std::isnan(vectors.values[0]));
  CHECK(std::vector(vectors.values.begin() + 1, vectors.values.end()) == std::vector<double>{2, 3, 4});
  CHECK(vectors.notes == Strings{"data.csv:2: skipped 1 of 4 readings, starting with this row, which are missing"});
}

TEST_CASE("a file that cannot be read for sure is refused, with the line and the cause") {
  const std::vector<Refusal> refusals = {
      {"", "data.csv: ", "empty"},
      {"x,y,value\n\n", "data.csv:1: ", "no rows"},
      {"x,y,value\n1,2,NA\n", "data.csv:1: ", "lacks a reading"},
      {"1,2,3\n4,5,6\n", "data.csv:1: ", "no header"},
      {"Wells\nx,y,head\n1,2,3\n", "data.csv:2: ", "no column value"},
      {"x,y,value,X (km)\n1,2,3,4\n", "data.csv:1: ", "columns 1 and 4 are both named x"},
      {"x,y,z,value\n1,2,0,3\n1,2,0.5,3\n", "data.csv:3: ", "z is 0.5, but the mesh is 2D"},
      {"x,y,value\n1,2,3\n1,2,dry\n", "data.csv:3: ", "\"dry\" in the column \"value\" is not a finite number"},
      {"x,y,value\n1,2,inf\n", "data.csv:2: ", "not a finite number"},
      {"x,y,value\n1,2,1e999\n", "data.csv:2: ", "not a finite number"},
      {"x,y,value\n1,2,<0.01\n", "data.csv:2: ", "not a finite number"},
      {"x,y,value\n1,2,3 m\n", "data.csv:2: ", "not a finite number"},
      {"x,y,value\n1,2,5%\n", "data.csv:2: ", "not a finite number"},
      {"x,y,value\n1,2,1e\n", "data.csv:2: ", "not a finite number"},
      {"x,y,value\n1,2,0x10\n", "data.csv:2: ", "not a finite number"},
      {"x;y;value\n1;2;01.02.2024\n", "data.csv:2: ", "not a finite number"},
      {"value,x,y\n1,2,3\n#DIV/0!,2,3\n", "data.csv:3: ", "not a finite number"},
      {"x,y,value\n1,2,3\nSum,,3\n4,5,6\n", "data.csv:3: ", "data above and below"},
      {"x,y,value\n1,,3\n", "data.csv:2: ", "has no y"},
      {"x,y,value\n1,2,3\n1,2\n", "data.csv:3: ", "2 cells, but the header in line 1 has 3"},
      {"x,y,value,depth\n1,2,3,4\n1,3,4\n", "data.csv:3: ", "3 cells"},
      {"x y value\n1 2 3\n1 2\n", "data.csv:3: ", "write NA"},
      {"x,y,value\n0,5,0,25,1,5\n", "data.csv:2: ", "decimal commas"},
      {"x,y,value,,,\n0,5,0,25,1,5\n", "data.csv:2: ", "decimal commas"},
      {"name,x,y,value\nA,1,2,3\nB;1;2;3\n", "data.csv:3: ", "1 cell,"},
      {"x;y;value\n1;2;1,234\n", "data.csv:2: ", "could mean 1234 or 1.234"},
      {"x;y;value\n1;2;1.234\n", "data.csv:2: ", "could mean 1.234 or 1234"},
      {"x;y;value\n0,5;2;1.234\n", "data.csv:2: ", "could mean"},
      {"x;y;value\n1;2;0,5\n1;2;0.5\n1;2;1.234\n", "data.csv:4: ", "could mean"},
      {"1,2,3\nx,y,value\n4,5,6\n", "data.csv:1: ", "header is further down"},
      {"x,y,value\n1,2,3\ny,x,value\n4,5,6\n", "data.csv:3: ", "data above and below"},
      {"x (m),y,value\n1,2,3\nx (km),y,value\n4,5,6\n", "data.csv:3: ", "data above and below"},
      {"id,x,y,value\n#1,1,2,3\n", "data.csv:2: ", "could be a comment"},
      {"x,y,value,note\n1,2,3,\"open\n4,5,6,b\n", "data.csv:2: ", "quote"},
      {"x,y,value,note\n1,2,3,\"\n4,5,6,\"\n", "data.csv:2: ", "quote"},
      {"x,y,value\n1" + std::string(20000, ','), "data.csv:2: ", "limit of 16384 columns"},
      {std::string(1000, '\n') + "x,y,value\n1,2,3\n", "data.csv:1: ", "first 1000 lines"},
      {"PK\3\4 sheet", "data.csv: ", "save a sheet as CSV"},
      {"\x1F\x8B\x08", "data.csv: ", "compressed"},
      {"x,y,value\n1,2,3\n4,5,\0\0\0\0"s, "data.csv: ", "not a text file"},
      {to_utf16("x,y,value\n1,2,34", false).substr(0, 31), "data.csv:2: ", "not a finite number"},
  };
  for (const Refusal& refusal : refusals) refusal.check(input_error([&] { read(refusal.input); }));

  Refusal{"3D", "data.csv:1: ", "no column z"}.check(input_error([] { read("x,y,value\n1,2,3\n", 3); }));
  Refusal{"three components", "data.csv:1: ", "only 2 components"}.check(
      input_error([] { read("x,y,value_0,value_1,value_2\n1,2,3,4,5\n", 2, 2); }));
}

TEST_CASE_FIXTURE(ScratchFolder, "text in any encoding arrives as UTF-8") {
  for (const std::string& bytes : {"\xB5m \x80\r\n"s, "µm €\r"s, to_utf16("\uFEFFµm €\n", false),
                                   "\0\0\xFE\xFF\0\0\0\xB5\0\0\0m\0\0\0 \0\0\x20\xAC\0\0\0\n"s}) {
    write("text", bytes);
    CHECK(read_text_file("text", 1) == "µm €\n");
  }
  write("text", "\xFE\xFF\xD8\x35\xDC\x65");
  CHECK(read_text_file("text", 1) == "\U0001D465");
}

}  // namespace
}  // namespace infem::test
