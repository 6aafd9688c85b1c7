// Runs the loops of a kernel library built for another CPU, on requests read from standard input.
//
// A request is a line "symbol count output_count output_size... input_size...", then each input's bytes. The answer is
// each output's bytes and one byte of errors. The elements are run in pieces of 1, 2, 3, ... so that every tail occurs.
#include <dlfcn.h>

#include <algorithm>
#include <iostream>
#include <sstream>
#include <string>
#include <vector>

#include "_runtime/loop.hpp"

int main(int, char** arguments) {
  void* const library = dlopen(arguments[1], RTLD_NOW);
  for (std::string line; library && std::getline(std::cin, line);) {
    std::istringstream words(line);
    std::string symbol;
    long count, output_count;
    words >> symbol >> count >> output_count;
    const auto loop = reinterpret_cast<fastmath::Loop>(dlsym(library, symbol.c_str()));
    if (!loop) break;
    std::vector<std::vector<char>> inputs, outputs;
    for (long size; output_count-- && words >> size;) outputs.emplace_back(size * count);
    for (long size; words >> size;) std::cin.read(inputs.emplace_back(size * count).data(), size * count);

    int errors = 0;
    for (long start = 0, piece = 1; start < count; start += piece++) {
      fastmath::Tile tile = {{}, {}, std::min(piece, count - start)};
      for (unsigned i = 0; i < outputs.size(); i++) {
        tile.outputs[i] = outputs[i].data() + start * (outputs[i].size() / count);
      }
      for (unsigned i = 0; i < inputs.size(); i++) {
        tile.inputs[i] = inputs[i].data() + start * (inputs[i].size() / count);
      }
      errors |= loop(&tile);
    }
    for (const auto& output : outputs) std::cout.write(output.data(), output.size());
    std::cout.put(char(errors));
  }
  const char* const fault = dlerror();
  if (fault) std::cerr << fault << "\n";
  return fault != nullptr;
}
