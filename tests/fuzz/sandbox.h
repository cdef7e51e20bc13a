// A place to run input that may say anything. Inside it the project's code can name no file outside one folder, gets
// only small blocks of memory, and takes every checksum to be right. The linker's --wrap does this: see meson.build.
#pragma once

// Empty whenever the sandbox has been left.
const char *sandbox_folder(void);

// The folder is the working directory meanwhile, and the home too.
void sandbox_enter(void);
void sandbox_leave(void);
