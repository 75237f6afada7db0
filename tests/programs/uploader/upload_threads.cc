// Uploads one product's reports: first cancelling at once, then from four threads.
#include <faultline/upload.h>

#include <cstdio>
#include <cstdlib>
#include <pthread.h>

static void *upload(void *options)
{
    if (faultline_upload(static_cast<faultline_upload_options *>(options), nullptr) != FAULTLINE_OK)
        std::abort();
    return nullptr;
}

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
    pthread_t threads[4];
    for (pthread_t &thread : threads)
        pthread_create(&thread, nullptr, upload, &options);
    for (pthread_t thread : threads)
        pthread_join(thread, nullptr);
}
