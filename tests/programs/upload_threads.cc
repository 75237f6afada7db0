// Uploads one product's reports: first cancelling at once, then from four threads.
#include <faultline/upload.h>

#include <cstdio>
#include <future>
#include <vector>

int main(int, char **argv)
{
    faultline_upload_options options = {sizeof options};
    options.url = argv[1];
    options.product = argv[2];
    options.on_progress = [](const faultline_upload_progress *, void *) { return 1; };
    faultline_error error;
    faultline_upload(&options, &error);
    std::puts(error.message);

    options.on_progress = nullptr;
    std::vector<std::future<faultline_status>> uploads(4);
    for (auto &upload : uploads)
        upload = std::async(std::launch::async, faultline_upload, &options, nullptr);
    for (auto &upload : uploads)
        if (upload.get() != FAULTLINE_OK)
            return 1;
}
