// Optimised C++ in which nearly every instruction is inlined from a template.
#include <algorithm>
#include <functional>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

namespace
{
struct Tally {
    std::map<std::string, std::vector<int>> by_word;
    std::unordered_map<int, std::string> by_place;

    void add(const std::string &word, int place)
    {
        by_word[word].push_back(place);
        by_place[place] = word;
    }
};
} // namespace

int main(int argc, char **argv)
{
    std::vector<std::string> words(argv, argv + argc);
    std::stable_sort(words.begin(), words.end(),
                     [](const auto &a, const auto &b) { return a.size() < b.size(); });
    Tally tally;
    const std::function<void(int)> add = [&](int place) { tally.add(words[place], place); };
    for (int place = 0; place < argc; place++)
        add(place);
    return static_cast<int>(tally.by_word.size());
}
