// Uses the standard library widely, with virtual calls, lambdas and structs that are returned.
#include <algorithm>
#include <atomic>
#include <complex>
#include <cstdio>
#include <deque>
#include <functional>
#include <memory>
#include <numeric>
#include <optional>
#include <queue>
#include <set>
#include <sstream>
#include <string>
#include <tuple>
#include <unordered_map>
#include <variant>
#include <vector>

struct Box {
  double low[2], high[2];
};

struct Shape {
  virtual ~Shape() = default;
  virtual Box bounds() const = 0;
};

struct Circle : Shape {
  std::complex<double> centre;
  double radius;
  Circle(std::complex<double> centre, double radius) : centre(centre), radius(radius) {}
  Box bounds() const override {
    return {{centre.real() - radius, centre.imag() - radius},
            {centre.real() + radius, centre.imag() + radius}};
  }
};

struct Group : Shape {
  std::vector<std::shared_ptr<Shape>> parts;
  Box bounds() const override {
    Box all{};
    for (const auto &part : parts) {
      Box box = part->bounds();
      for (int axis : {0, 1}) {
        all.low[axis] = std::min(all.low[axis], box.low[axis]);
        all.high[axis] = std::max(all.high[axis], box.high[axis]);
      }
    }
    return all;
  }
};

using Token = std::variant<long, std::string>;

std::deque<Token> tokens(const std::string &text) {
  std::deque<Token> found;
  std::istringstream words(text);
  for (std::string word; words >> word;)
    found.push_front(word[0] <= '9' ? Token(std::stol(word)) : Token(word));
  return found;
}

std::optional<std::tuple<long, int>> distance(int from, int to, std::function<int(int, int)> step) {
  std::priority_queue<std::pair<long, int>> pending;
  std::set<int> seen;
  for (pending.emplace(0, from); !pending.empty();) {
    auto [cost, at] = pending.top();
    pending.pop();
    if (at == to)
      return std::tuple(-cost, int(seen.size()));
    if (seen.insert(at).second)
      for (int way = 1; way < 4; way++)
        pending.emplace(cost - way, step(at, way));
  }
  return std::nullopt;
}

static std::atomic<long> steps;

int main() {
  Group group;
  for (int n = 1; n < 20; n++)
    group.parts.push_back(std::make_shared<Circle>(std::complex(1.0, 0.5) * double(n), n % 7));
  std::unordered_map<std::string, long> sums;
  long last = 0;
  for (const Token &token : tokens("a 1 b 22 a 333 c 4 b 5"))
    if (auto *word = std::get_if<std::string>(&token))
      sums[*word] += last;
    else
      last = std::get<long>(token);
  std::vector<std::pair<std::string, long>> sorted(sums.begin(), sums.end());
  std::stable_sort(sorted.begin(), sorted.end());
  std::vector<int> numbers(500);
  std::iota(numbers.begin(), numbers.end(), 3);
  std::sort(numbers.begin(), numbers.end(),
            [](int a, int b) { return a * 37 % 503 < b * 37 % 503; });
  auto found =
      distance(1, numbers[7], [](int at, int way) { return steps++, (at * way + 1) % 509; });
  std::printf("%g %ld %ld %ld\n", group.bounds().high[0], sorted[0].second,
              found ? std::get<0>(*found) : -1, steps.load());
}
