// `ledger PROGRESS_FILE`: parses, indexes and prints records of many types. Each type has its own
// copy of every template, so the samples spread over much code with deeply inlined calls.
#include <algorithm>
#include <map>
#include <regex>
#include <sstream>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "progress.h"

template <int Kind> struct Entry {
    std::string account;
    long amount;
};

template <int Kind> static std::vector<Entry<Kind>> parse(const std::string &text)
{
    static const std::regex line("([a-z]+[0-9]*)=(-?[0-9]+);");
    std::vector<Entry<Kind>> entries;
    for (std::sregex_iterator at(text.begin(), text.end(), line), end; at != end; ++at)
        entries.push_back({(*at)[1], std::stol((*at)[2]) + Kind});
    return entries;
}

template <int Kind> __attribute__((noinline)) static std::string settle(const std::string &text)
{
    auto entries = parse<Kind>(text);
    std::stable_sort(entries.begin(), entries.end(),
                     [](const auto &a, const auto &b) { return a.account < b.account; });
    std::unordered_map<std::string, std::vector<Entry<Kind>>> by_account;
    for (const auto &entry : entries)
        by_account[entry.account].push_back(entry);
    std::multimap<long, Entry<Kind>> by_amount;
    for (const auto &[account, own] : by_account) {
        for (const auto &entry : own)
            by_amount.emplace(entry.amount, entry);
    }
    std::ostringstream out;
    for (const auto &[amount, entry] : by_amount)
        out << entry.account << '=' << (amount * 31 + 7) % 10007 << ';';
    return out.str();
}

template <int... Kinds>
static void settle_all(std::string &text, progress *done, std::integer_sequence<int, Kinds...>)
{
    ((text = settle<Kinds>(text), progress_step(done)), ...);
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    progress *done = progress_open(argv[1]);
    std::string text;
    for (int i = 0; i < 200; i++)
        text += "account" + std::to_string(i % 37) + "=" + std::to_string(i * i) + ";";
    for (;;)
        settle_all(text, done, std::make_integer_sequence<int, 48>());
}
