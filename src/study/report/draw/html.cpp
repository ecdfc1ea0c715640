#include "study/report/draw/html.hpp"

#include <algorithm>
#include <cmath>

#include "base/printable.hpp"

namespace infem::report {

Html::Html(std::string_view text) {
  for (const char letter : printable(shortened(text, most_text_bytes))) {
    if (letter == '&' || letter == '<' || letter == '>' || letter == '"') {
      markup_ += fmt::format("&#{};", static_cast<int>(letter));
    } else {
      markup_ += letter;
    }
  }
}

Html Html::trusted(std::string markup) {
  Html piece;
  piece.markup_ = std::move(markup);
  return piece;
}

Html& Html::operator+=(const Html& more) {
  markup_ += more.markup_;
  return *this;
}

std::string shortened(std::string_view text, std::size_t bytes) {
  if (text.size() <= bytes) return std::string(text);
  while (bytes > 0 && (text[bytes] & 0xc0) == 0x80) --bytes;
  return std::string(text.substr(0, bytes)) + "…";
}

std::string number(double value, int digits) {
  if (std::isnan(value)) return "–";
  if (value < 0) return "−" + number(-value, digits);
  if (std::isinf(value)) return "∞";
  if (value >= std::pow(10, digits) && value < 1e7) return fmt::format("{:.0f}", value);
  return fmt::format("{:.{}g}", std::abs(value), digits);
}

std::string rounded(double value, double error) {
  if (!(error > 0) || !std::isfinite(error) || !std::isfinite(value)) return number(value, 5);
  const double last_digit = std::floor(std::log10(error)) - 1;
  if (last_digit <= 0 && last_digit >= -5 && std::abs(value) < 1e7) {
    return fmt::format("{}{:.{}f}", value < -std::pow(10, last_digit) / 2 ? "−" : "", std::abs(value),
                       static_cast<int>(-last_digit));
  }
  const double digits = std::floor(std::log10(std::max(std::abs(value), error))) - last_digit + 1;
  return number(value, static_cast<int>(std::min(digits, 12.0)));
}

std::string with_error(double value, double error) {
  return error > 0 ? rounded(value, error) + " ± " + rounded(error, error) : number(value, 5);
}

void Table::add(std::vector<Html> cells) {
  cells.resize(headings_.size());
  if (++count_ <= most_rows) rows_.push_back(std::move(cells));
}

Html Table::finish() const {
  if (rows_.empty()) return {};
  Html head;
  std::vector<Html> lines(rows_.size());
  for (std::size_t column = 0; column < headings_.size(); ++column) {
    if (std::ranges::all_of(rows_, [&](const auto& cells) { return cells[column].empty(); })) continue;
    const Html kind = column < text_columns_ ? html(" class=text") : Html();
    head += html("<th{}>{}</th>", kind, headings_[column]);
    for (std::size_t i = 0; i < rows_.size(); ++i) lines[i] += html("<td{}>{}</td>", kind, rows_[i][column]);
  }
  Html body;
  for (const Html& line : lines) body += html("<tr>{}</tr>\n", line);
  return html("<div class=table><table><thead><tr>{}</tr></thead><tbody>\n{}</tbody></table></div>\n", head, body) +
         remark(count_ > most_rows ? html("summary.json has the other {}.", count_ - most_rows) : Html());
}

Html meter(double share) {
  if (std::isnan(share)) return {};
  return html(R"(<span class=meter><span style="width:{:.0f}%"></span></span>)", 100 * std::clamp(share, 0.0, 1.0));
}

Html fact(const Html& name, const Html& value) { return html("<dt>{}</dt><dd>{}</dd>\n", name, value); }

Html facts(const Html& content) { return content.empty() ? content : html("<dl>\n{}</dl>\n", content); }

Html figures(const Html& content) {
  return content.empty() ? content : html("<div class=figures>\n{}</div>\n", content);
}

Html remark(const Html& content) { return content.empty() ? content : html("<p class=remark>{}</p>\n", content); }

}  // namespace infem::report
