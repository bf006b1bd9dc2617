@echo off
rem Runs bootstrap.py with any Python that is installed. Each is tested, since "python" may only open the Store.
py -3 -c "" >nul 2>nul
if %errorlevel% equ 0 goto launcher
python -c "" >nul 2>nul
if %errorlevel% equ 0 goto python
echo Python was not found. Install it with "winget install Python.Python.3.13", and run this again. 1>&2
exit /b 1

:launcher
py -3 "%~dp0bootstrap.py" %*
exit /b %errorlevel%

:python
python "%~dp0bootstrap.py" %*
exit /b %errorlevel%
