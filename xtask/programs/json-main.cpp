// Parses, changes and prints JSON with a C++ library that reports its errors by exceptions.

#include <cstdio>
#include <nlohmann/json.hpp>
#include <string>

using nlohmann::json;

static void visit(const char *text) {
  try {
    json value = json::parse(text);
    value["sum"] = value.at("a").get<double>() + value.at("b").at(1).get<int>();
    const json again = json::from_cbor(json::to_cbor(value));
    std::printf("%s %d\n", again.dump().c_str(), again == value);
  } catch (const json::parse_error &error) {
    std::printf("parse error %d at %zu\n", error.id, error.byte);
  } catch (const json::exception &error) {
    std::printf("%s\n", error.what());
  }
}

int main() {
  for (const char *text :
       {R"({"a": 1.5e3, "b": [null, -7, "\u00e9\ud83d\ude00"], "c": {"d": true}})",
        R"({"a": 1, "b": [0]})", R"({"a": "one", "b": [0, 1]})", R"({"b": []})", R"({"a": [1, 2,)",
        R"({"a": 1e999})", R"("\ud800")"})
    visit(text);
}
